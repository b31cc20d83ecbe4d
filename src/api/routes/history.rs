//! Who was here: sessions, periods and spans.

use std::net::IpAddr;

use actix_web::{HttpResponse, get, web::Data};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    directory::{DepartmentId, PositionId, StatusId, Text, UserId},
    history::{CountedSpan, Credited},
    presence::{CorrectionId, EndReason, Exclusion, PeriodId, PeriodRow, SessionId, SessionRow, State, Transport},
    services::{Hours, List, Services, Tabular, Who},
    time::{Seconds, Stamp},
};

#[derive(Serialize, ToSchema)]
pub struct Session {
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
    /// The period that it is a part of. Null if it lasted no time.
    period: Option<PeriodId>,
    /// Whether some of its time belongs to another department or position than it began in.
    moved: bool,
}

impl From<Credited<SessionRow>> for Session {
    fn from(Credited { user, row, totals, period, units, .. }: Credited<SessionRow>) -> Self {
        Self {
            period,
            moved: units
                .iter()
                .any(|(department, position)| (department, position) != (&row.department, &row.position)),
            id: row.id,
            user,
            department: row.department,
            position: row.position,
            device: row.client.device.clone(),
            transport: row.client.transport,
            ip: row.client.ip,
            user_agent: row.client.user_agent.clone(),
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
    const COLUMNS: &str = "id user department position device transport ip user_agent started_at ended_at \
        last_input_at online_seconds active_seconds end_reason period moved";
}

/// List sessions
#[utoipa::path(tag = "History", params(Who, ListRequest), responses((status = OK, body = List<Session>)))]
#[get("/v1/sessions")]
pub async fn sessions(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.lists.sessions(&access, who, list.between).await?;
    list.answer(&access, pages.map(Session::from)).await
}

#[derive(Serialize, ToSchema)]
pub struct Period {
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
    fn from(Credited { user, row, totals, flags, .. }: Credited<PeriodRow>) -> Self {
        let (ended_at, end_reason) = row.end.map(|end| (Stamp(end.at), end.reason)).unzip();
        Self { id: row.id, user, started_at: Stamp(row.started_at), ended_at, hours: totals.into(), end_reason, flags }
    }
}

impl Tabular for Period {
    const NAME: &str = "periods";
    const COLUMNS: &str = "id user started_at ended_at online_seconds active_seconds idle_seconds \
        excluded_seconds end_reason flags";
}

/// List periods
///
/// With `department` or `position`, and for a supervisor, the totals hold only the time that belonged there.
#[utoipa::path(tag = "History", params(Who, ListRequest), responses((status = OK, body = List<Period>)))]
#[get("/v1/periods")]
pub async fn periods(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.lists.periods(&access, who, list.between).await?;
    list.answer(&access, pages.map(Period::from)).await
}

#[derive(Serialize, ToSchema)]
pub struct Span {
    /// Null for credited time that was not recorded.
    period: Option<PeriodId>,
    user: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    state: State,
    status: StatusId,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    excluded: bool,
    /// The correction that credits this time. Always null without `corrected`.
    correction: Option<CorrectionId>,
}

impl From<CountedSpan> for Span {
    fn from(CountedSpan { user, period, started_at, ended_at, kind, correction }: CountedSpan) -> Self {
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
            correction,
        }
    }
}

impl Tabular for Span {
    const NAME: &str = "spans";
    const COLUMNS: &str = "period user started_at ended_at state status department position excluded correction";
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Correcting {
    /// List what the totals are made of: with credited time, and without voided time.
    #[serde(default)]
    corrected: bool,
}

/// List spans
#[utoipa::path(tag = "History", params(Who, Correcting, ListRequest), responses((status = OK, body = List<Span>)))]
#[get("/v1/spans")]
pub async fn spans(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(Correcting { corrected }): Query<Correcting>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.lists.spans(&access, who, list.between, corrected).await?;
    list.answer(&access, pages.map(Span::from)).await
}
