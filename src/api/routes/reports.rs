//! Hours by day, and their totals.

use std::collections::BTreeMap;

use actix_web::{HttpResponse, get, web::Data};
use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::history::Hours;
use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    directory::{DepartmentId, PositionId, StatusId, Text, UserId},
    history::{DayPosition, Group},
    ledger::Day,
    services::{Grouping, List, ReportedDay, Services, Tabular, Who},
    time::{Seconds, Stamp},
};

#[derive(Serialize, ToSchema)]
pub struct DailyRow {
    #[schema(value_type = String, format = Date)]
    date: Date,
    user: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    #[serde(flatten)]
    hours: Hours,
    /// What corrections add to `online_seconds`. It is negative if they take away.
    corrected_seconds: Seconds,
    /// The online time, by status.
    #[schema(value_type = BTreeMap<String, f64>)]
    status_seconds: BTreeMap<StatusId, Seconds>,
    /// Those that started in this row's time.
    sessions: i32,
    /// Null if all the row's time is voided, or its user is anonymised. So is `last_offline_at`.
    first_online_at: Option<Stamp>,
    /// Null while this row's time runs on.
    last_offline_at: Option<Stamp>,
}

impl From<ReportedDay> for DailyRow {
    fn from(
        ReportedDay { position: DayPosition { date, user, department, position }, name, day, open }: ReportedDay,
    ) -> Self {
        let has_times = (day.first_online_at, day.last_offline_at) != Day::NO_TIMES;
        Self {
            date,
            user,
            name,
            department,
            position,
            hours: day.totals.into(),
            corrected_seconds: Seconds::from_ms(day.totals.corrected_ms),
            status_seconds: in_seconds(day.status_ms),
            sessions: day.sessions,
            first_online_at: has_times.then_some(Stamp(day.first_online_at)),
            last_offline_at: (has_times && !open).then_some(Stamp(day.last_offline_at)),
        }
    }
}

impl Tabular for DailyRow {
    const NAME: &str = "daily";
    const COLUMNS: &str = "date user name department position online_seconds active_seconds idle_seconds \
        excluded_seconds status_seconds sessions first_online_at last_offline_at corrected_seconds";
}

fn in_seconds(status_ms: BTreeMap<StatusId, i64>) -> BTreeMap<StatusId, Seconds> {
    status_ms.into_iter().map(|(status, ms)| (status, Seconds::from_ms(ms))).collect()
}

/// Report hours by user and day
///
/// A user has a row for each local day online, and another if their department or position changed.
#[utoipa::path(tag = "Reports", params(Who, ListRequest), responses((status = OK, body = List<DailyRow>)))]
#[get("/v1/reports/daily")]
pub async fn daily(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.reports.daily(&access, who, list.between).await?;
    list.answer(&access, pages.map(DailyRow::from)).await
}

#[derive(Serialize, ToSchema)]
struct SummaryRow {
    /// An id or a date. Null for the time of users who had no department, or no position.
    key: Option<String>,
    name: Option<Text>,
    /// Those who were online.
    users: i64,
    /// User-days.
    days_online: i64,
    /// Online time over `days_online`; null if there are none.
    average_daily_seconds: Option<Seconds>,
    #[serde(flatten)]
    hours: Hours,
    /// What corrections add to `online_seconds`. It is negative if they take away.
    corrected_seconds: Seconds,
    #[schema(value_type = BTreeMap<String, f64>)]
    status_seconds: BTreeMap<StatusId, Seconds>,
    sessions: i64,
}

impl From<(String, Group)> for SummaryRow {
    fn from((key, Group { name, tally, users, days }): (String, Group)) -> Self {
        Self {
            key: Some(key).filter(|key| !key.is_empty()),
            name,
            users,
            days_online: days,
            average_daily_seconds: (tally.totals.online_ms() + days / 2).checked_div(days).map(Seconds::from_ms),
            hours: tally.totals.into(),
            corrected_seconds: Seconds::from_ms(tally.totals.corrected_ms),
            status_seconds: in_seconds(tally.status_ms),
            sessions: tally.sessions,
        }
    }
}

impl Tabular for SummaryRow {
    const NAME: &str = "summary";
    const COLUMNS: &str = "key name users days_online average_daily_seconds online_seconds active_seconds \
        idle_seconds excluded_seconds status_seconds sessions corrected_seconds";
}

/// Report total hours by user, department, position or date
///
/// Rows come in the order of their keys. A department's row holds its own time, without that of those below it.
#[utoipa::path(
    tag = "Reports",
    params(Who, Grouping, ListRequest),
    responses((status = OK, body = List<SummaryRow>)),
)]
#[get("/v1/reports/summary")]
pub async fn summary(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(grouping): Query<Grouping>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.reports.summary(&access, who, list.between, grouping).await?;
    list.answer(&access, pages.map(SummaryRow::from)).await
}
