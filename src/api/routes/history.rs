//! Who was here: sessions, periods and spans.

use std::net::IpAddr;

use actix_web::{HttpResponse, get};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{
        access::{Access, Who},
        export::{Formatting, Tabular},
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        range::Between,
    },
    auth::Caller,
    directory::{DepartmentId, PositionId, StatusId, Text, UserId},
    history::{Credited, ListPosition},
    ledger::{self, Totals},
    presence::{EndReason, Exclusion, PeriodId, PeriodRow, SessionId, SessionRow, State, Transport},
    time::{Seconds, Stamp},
};

#[derive(Serialize, ToSchema)]
pub struct Hours {
    /// Active and idle time together.
    online_seconds: Seconds,
    active_seconds: Seconds,
    idle_seconds: Seconds,
    /// Shown as online, but not credited.
    excluded_seconds: Seconds,
}

impl From<Totals> for Hours {
    fn from(totals: Totals) -> Self {
        Self {
            online_seconds: Seconds::from_ms(totals.online_ms()),
            active_seconds: Seconds::from_ms(totals.active_ms),
            idle_seconds: Seconds::from_ms(totals.idle_ms),
            excluded_seconds: Seconds::from_ms(totals.excluded_ms),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Session {
    id: SessionId,
    user: UserId,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    device: Option<Text>,
    transport: Transport,
    /// Shown only to the user, admins and the API key, as is `user_agent`.
    #[schema(value_type = Option<String>)]
    ip: Option<IpAddr>,
    user_agent: Option<Text>,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    /// While the session is open, as of when it was last attached.
    last_input_at: Stamp,
    /// The user's time while this session lasted. Sessions overlap, so these do not add up.
    online_seconds: Seconds,
    active_seconds: Seconds,
    end_reason: Option<EndReason>,
}

impl Session {
    fn new(Credited { user, row, totals, .. }: Credited<SessionRow>, caller: &Caller) -> Self {
        let private = caller.is(&user) || caller.may_administer().is_ok();
        Self {
            id: row.id,
            user,
            department: row.department,
            position: row.position,
            device: row.client.device.clone(),
            transport: row.client.transport,
            ip: row.client.ip.filter(|_| private),
            user_agent: row.client.user_agent.clone().filter(|_| private),
            started_at: Stamp(row.started_at),
            ended_at: row.end.map(|end| Stamp(end.at)),
            last_input_at: Stamp(row.last_input),
            online_seconds: Seconds::from_ms(totals.online_ms()),
            active_seconds: Seconds::from_ms(totals.active_ms),
            end_reason: row.end.map(|end| end.reason),
        }
    }
}

impl Tabular for Session {
    const NAME: &str = "sessions";
    const FIELDS: &[&str] = &[
        "id",
        "user",
        "department",
        "position",
        "device",
        "transport",
        "ip",
        "user_agent",
        "started_at",
        "ended_at",
        "last_input_at",
        "online_seconds",
        "active_seconds",
        "end_reason",
    ];
}

/// List sessions
#[utoipa::path(tag = "History", params(Who, Between, Paging, Formatting), responses((status = OK, body = List<Session>)))]
#[get("/v1/sessions")]
pub async fn sessions(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, now) = (access.filter(who).await?, access.node.engine.clock.now());
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.history.sessions(&filter, range.clone(), &page, now).await?;
        let list = List::of(rows, &page, |last| ListPosition::new(last.row.started_at, last.row.id));
        Ok(list.map(|session| Session::new(session, &access.caller)))
    };
    formatting.answer(access, paging, list).await
}

#[derive(Serialize, ToSchema)]
struct Period {
    id: PeriodId,
    user: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    #[serde(flatten)]
    hours: Hours,
    end_reason: Option<EndReason>,
    flags: Vec<Exclusion>,
}

impl From<Credited<PeriodRow>> for Period {
    fn from(Credited { user, row, totals, flags }: Credited<PeriodRow>) -> Self {
        let (ended_at, end_reason) = row.end.map(|end| (Stamp(end.at), end.reason)).unzip();
        Self { id: row.id, user, started_at: Stamp(row.started_at), ended_at, hours: totals.into(), end_reason, flags }
    }
}

impl Tabular for Period {
    const NAME: &str = "periods";
    const FIELDS: &[&str] = &[
        "id",
        "user",
        "started_at",
        "ended_at",
        "online_seconds",
        "active_seconds",
        "idle_seconds",
        "excluded_seconds",
        "end_reason",
        "flags",
    ];
}

/// List periods
///
/// With `department` or `position`, and for a supervisor, the totals hold only the time that belonged there.
#[utoipa::path(tag = "History", params(Who, Between, Paging, Formatting), responses((status = OK, body = List<Period>)))]
#[get("/v1/periods")]
pub async fn periods(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, now) = (access.filter(who).await?, access.node.engine.clock.now());
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.history.periods(&filter, range.clone(), &page, now).await?;
        Ok(List::of(rows, &page, |last| ListPosition::new(last.row.started_at, last.row.id)).map(Period::from))
    };
    formatting.answer(access, paging, list).await
}

#[derive(Serialize, ToSchema)]
struct Span {
    period: PeriodId,
    user: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    state: State,
    status: StatusId,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    excluded: bool,
}

impl From<(UserId, ledger::Span)> for Span {
    fn from((user, ledger::Span { period, started_at, ended_at, kind, .. }): (UserId, ledger::Span)) -> Self {
        Self {
            period,
            user,
            started_at: Stamp(started_at),
            ended_at: ended_at.map(Stamp),
            state: kind.state,
            status: kind.status,
            department: kind.department,
            position: kind.position,
            excluded: kind.excluded.is_some(),
        }
    }
}

impl Tabular for Span {
    const NAME: &str = "spans";
    const FIELDS: &[&str] =
        &["period", "user", "started_at", "ended_at", "state", "status", "department", "position", "excluded"];
}

/// List spans
#[utoipa::path(tag = "History", params(Who, Between, Paging, Formatting), responses((status = OK, body = List<Span>)))]
#[get("/v1/spans")]
pub async fn spans(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, now) = (access.filter(who).await?, access.node.engine.clock.now());
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.history.spans(&filter, range.clone(), &page).await?;
        Ok(List::of(rows, &page, |(user, span)| ListPosition::new(span.started_at, user)).map(Span::from))
    };
    formatting.answer(access, paging, list).await
}
