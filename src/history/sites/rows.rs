//! Translates between the ledger's types and the rows of visits and views. A visit's row holds its spans.

use std::{ops::Range, sync::Arc};

use rollcall_entity::{OPEN, view, visit};

use crate::{
    directory::{Key, Text},
    history::db::{
        error::Result,
        values::{end_of, from_json, parse, some_string, to_json, to_word},
    },
    ledger::{Span, Timeline, Versioned},
    presence::{Choice, Client, Exclusion, PeriodRow, SessionRow, SpanKind, State, Transport, Viewed},
    time::Time,
};

/// A span as it is stored in a visit's `marks` column: its start, state, exclusion and version. It ends where the next
/// one starts, or with the visit.
type StoredSpan = (Time, State, Option<Exclusion>, Option<u64>);

pub fn extent(started_at: i64, ended_at: i64) -> Range<Time> {
    Time(started_at)..Time(ended_at)
}

/// The row, without its `record`.
pub fn visit_model(key: &Key, Versioned { row, version }: &Versioned<PeriodRow>, timeline: &Timeline) -> visit::Model {
    let spans = timeline.spans.values().filter(|span| span.period == row.id);
    let stored: Vec<StoredSpan> =
        spans.map(|span| (span.started_at, span.kind.state, span.kind.excluded, span.version)).collect();
    visit::Model {
        id: row.id.to_string(),
        space: key.space.to_string(),
        visitor: key.user.to_string(),
        started_at: row.started_at.0,
        ended_at: row.end.map_or(OPEN, |end| end.at.0),
        end_reason: row.end.map(|end| to_word(end.reason)),
        version: version.cast_signed(),
        marks: to_json(&stored),
        record: None,
    }
}

pub fn visit_of(model: &visit::Model) -> Result<(Versioned<PeriodRow>, Vec<Span>)> {
    let end = end_of(model.ended_at, model.end_reason.as_deref())?;
    let row = PeriodRow { id: parse(&model.id)?, started_at: Time(model.started_at), end };
    let stored: Vec<StoredSpan> = from_json(&model.marks)?;
    let ends = stored.iter().skip(1).map(|next| Some(next.0)).chain([end.map(|end| end.at)]);
    let span = |(&(started_at, state, excluded, version), ended_at)| {
        let kind = SpanKind { state, excluded, status: Choice::default().id, department: None, position: None };
        Span { period: row.id, started_at, ended_at, kind, version }
    };
    let spans = stored.iter().zip(ends).map(span).collect();
    Ok((Versioned { row, version: model.version.cast_unsigned() }, spans))
}

pub fn view_model(key: &Key, Versioned { row, version }: &Versioned<SessionRow>) -> view::Model {
    let Viewed { url, title, page, referrer, address } = row.client.viewed.as_deref().cloned().unwrap_or_default();
    view::Model {
        id: row.id.to_string(),
        space: key.space.to_string(),
        visitor: key.user.to_string(),
        started_at: row.started_at.0,
        ended_at: row.end.map_or(OPEN, |end| end.at.0),
        end_reason: row.end.map(|end| to_word(end.reason)),
        version: version.cast_signed(),
        url: url.into(),
        title: some_string(title),
        page: some_string(page),
        referrer: some_string(referrer),
        address: some_string(address),
    }
}

pub fn viewed_of(model: &view::Model) -> Viewed {
    let text = |text: &Option<String>| text.as_deref().map(Text::from);
    Viewed {
        url: model.url.as_str().into(),
        title: text(&model.title),
        page: text(&model.page),
        referrer: model.referrer.as_deref().map(Into::into),
        address: text(&model.address),
    }
}

pub fn view_of(model: &view::Model) -> Result<Versioned<SessionRow>> {
    let row = SessionRow {
        id: parse(&model.id)?,
        started_at: Time(model.started_at),
        end: end_of(model.ended_at, model.end_reason.as_deref())?,
        last_input: Time(model.started_at),
        department: None,
        position: None,
        client: Arc::new(Client { viewed: Some(Box::new(viewed_of(model))), ..Client::new(Transport::Http) }),
    };
    Ok(Versioned { row, version: model.version.cast_unsigned() })
}
