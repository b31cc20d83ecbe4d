//! Translates between the ledger's types and table rows.

use std::sync::Arc;

use rollcall_entity::{OPEN, day, period, session, span};

use super::{
    error::Result,
    values::{date_number, date_of, end_of, from_json, from_word, parse, parse_some, some_string, to_json, to_word},
};
use crate::{
    directory::{Key, Text},
    ledger::{Day, DayKey, Span, Totals, Versioned},
    presence::{Client, PeriodRow, SessionRow, SpanKind},
    time::Time,
};

pub fn period_model(key: &Key, Versioned { row, version }: &Versioned<PeriodRow>) -> period::Model {
    period::Model {
        id: row.id.to_string(),
        space: key.space.to_string(),
        user: key.user.to_string(),
        started_at: row.started_at.0,
        ended_at: row.end.map_or(OPEN, |end| end.at.0),
        end_reason: row.end.map(|end| to_word(end.reason)),
        version: version.cast_signed(),
    }
}

pub fn period_of(model: &period::Model) -> Result<Versioned<PeriodRow>> {
    let end = end_of(model.ended_at, model.end_reason.as_deref())?;
    let row = PeriodRow { id: parse(&model.id)?, started_at: Time(model.started_at), end };
    Ok(Versioned { row, version: model.version.cast_unsigned() })
}

pub fn span_model(key: &Key, span: &Span) -> span::Model {
    span::Model {
        space: key.space.to_string(),
        user: key.user.to_string(),
        started_at: span.started_at.0,
        ended_at: span.ended_at.map_or(OPEN, |ended_at| ended_at.0),
        period: span.period.to_string(),
        state: to_word(span.kind.state),
        excluded: span.kind.excluded.map(to_word),
        status: span.kind.status.to_string(),
        department: some_string(span.kind.department.as_ref()),
        position: some_string(span.kind.position.as_ref()),
        version: span.version.map(u64::cast_signed),
    }
}

pub fn span_of(model: &span::Model) -> Result<Span> {
    Ok(Span {
        period: parse(&model.period)?,
        started_at: Time(model.started_at),
        ended_at: (model.ended_at != OPEN).then_some(Time(model.ended_at)),
        kind: SpanKind {
            state: from_word(&model.state)?,
            excluded: model.excluded.as_deref().map(from_word).transpose()?,
            status: parse(&model.status)?,
            department: parse_some(model.department.as_deref())?,
            position: parse_some(model.position.as_deref())?,
        },
        version: model.version.map(i64::cast_unsigned),
    })
}

pub fn session_model(key: &Key, Versioned { row, version }: &Versioned<SessionRow>) -> session::Model {
    session::Model {
        id: row.id.to_string(),
        space: key.space.to_string(),
        user: key.user.to_string(),
        started_at: row.started_at.0,
        ended_at: row.end.map_or(OPEN, |end| end.at.0),
        end_reason: row.end.map(|end| to_word(end.reason)),
        last_input_at: row.last_input.0,
        department: some_string(row.department.as_ref()),
        position: some_string(row.position.as_ref()),
        transport: to_word(row.client.transport),
        device: some_string(row.client.device.as_ref()),
        ip: some_string(row.client.ip),
        user_agent: some_string(row.client.user_agent.as_ref()),
        version: version.cast_signed(),
    }
}

pub fn session_of(model: &session::Model) -> Result<Versioned<SessionRow>> {
    let row = SessionRow {
        id: parse(&model.id)?,
        started_at: Time(model.started_at),
        end: end_of(model.ended_at, model.end_reason.as_deref())?,
        last_input: Time(model.last_input_at),
        department: parse_some(model.department.as_deref())?,
        position: parse_some(model.position.as_deref())?,
        client: Arc::new(Client {
            transport: from_word(&model.transport)?,
            device: model.device.as_deref().map(Text::from),
            ip: parse_some(model.ip.as_deref())?,
            user_agent: model.user_agent.as_deref().map(Text::from),
            viewed: None,
        }),
    };
    Ok(Versioned { row, version: model.version.cast_unsigned() })
}

pub fn day_model(key: &Key, day_key: &DayKey, day: &Day) -> day::Model {
    day::Model {
        space: key.space.to_string(),
        date: date_number(day_key.date),
        user: key.user.to_string(),
        department: some_string(day_key.department.as_ref()).unwrap_or_default(),
        position: some_string(day_key.position.as_ref()).unwrap_or_default(),
        active_ms: day.totals.active_ms,
        idle_ms: day.totals.idle_ms,
        excluded_ms: day.totals.excluded_ms,
        corrected_ms: day.totals.corrected_ms,
        status_ms: to_json(&day.status_ms),
        sessions: day.sessions,
        first_online_at: day.first_online_at.0,
        last_offline_at: day.last_offline_at.0,
    }
}

pub fn day_of(model: &day::Model) -> Result<(DayKey, Day)> {
    let key = DayKey {
        date: date_of(model.date)?,
        department: parse_some(Some(&model.department))?,
        position: parse_some(Some(&model.position))?,
    };
    let day = Day {
        totals: Totals {
            active_ms: model.active_ms,
            idle_ms: model.idle_ms,
            excluded_ms: model.excluded_ms,
            corrected_ms: model.corrected_ms,
        },
        status_ms: from_json(&model.status_ms)?,
        sessions: model.sessions,
        first_online_at: Time(model.first_online_at),
        last_offline_at: Time(model.last_offline_at),
    };
    Ok((key, day))
}
