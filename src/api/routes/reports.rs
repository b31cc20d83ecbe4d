//! Hours by day, and their totals.

use std::collections::BTreeMap;

use actix_web::{HttpResponse, get};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::history::Hours;
use crate::{
    api::{
        access::{Access, Who},
        export::{Formatting, Tabular},
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        range::Between,
    },
    directory::{DepartmentId, PositionId, StatusId, Text, UserId},
    history::{DayPosition, Group, GroupBy, Question},
    time::{Seconds, Stamp},
};

#[derive(Serialize, ToSchema)]
struct DailyRow {
    #[schema(value_type = String, format = Date)]
    date: Date,
    user: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    #[serde(flatten)]
    hours: Hours,
    /// The online time, by status.
    #[schema(value_type = BTreeMap<String, f64>)]
    status_seconds: BTreeMap<StatusId, Seconds>,
    /// Those that started in this row's time.
    sessions: i32,
    first_online_at: Stamp,
    /// Null while this row's time runs on.
    last_offline_at: Option<Stamp>,
}

impl Tabular for DailyRow {
    const NAME: &str = "daily";
    const FIELDS: &[&str] = &[
        "date",
        "user",
        "name",
        "department",
        "position",
        "online_seconds",
        "active_seconds",
        "idle_seconds",
        "excluded_seconds",
        "status_seconds",
        "sessions",
        "first_online_at",
        "last_offline_at",
    ];
}

fn in_seconds(status_ms: BTreeMap<StatusId, i64>) -> BTreeMap<StatusId, Seconds> {
    status_ms.into_iter().map(|(status, ms)| (status, Seconds::from_ms(ms))).collect()
}

/// Report hours by user and day
///
/// A user has a row for each local day online, and another if their department or position changed.
#[utoipa::path(tag = "Reports", params(Who, Between, Paging, Formatting), responses((status = OK, body = List<DailyRow>)))]
#[get("/v1/reports/daily")]
pub async fn daily(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, now) = (access.filter(who).await?, access.node.engine.clock.now());
    let dates = between.dates(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let (history, page) = (&access.node.history, paging.page()?);
        let rows = history.daily(&filter, &access.space.calendar, dates.clone(), &page, now).await?;
        let names = history.names(&filter.space, &rows.iter().map(|(place, _)| &place.user).collect()).await?;
        let list = List::of(rows, &page, |(place, _)| place.clone());
        Ok(list.map(|(DayPosition { date, user, department, position }, day)| DailyRow {
            date,
            name: names.get(&user).cloned(),
            user,
            department,
            position,
            hours: day.totals.into(),
            status_seconds: in_seconds(day.status_ms),
            sessions: day.sessions,
            first_online_at: Stamp(day.first_online_at),
            last_offline_at: (day.last_offline_at != now).then_some(Stamp(day.last_offline_at)),
        }))
    };
    formatting.answer(access, paging, list).await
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
            status_seconds: in_seconds(tally.status_ms),
            sessions: tally.sessions,
        }
    }
}

impl Tabular for SummaryRow {
    const NAME: &str = "summary";
    const FIELDS: &[&str] = &[
        "key",
        "name",
        "users",
        "days_online",
        "average_daily_seconds",
        "online_seconds",
        "active_seconds",
        "idle_seconds",
        "excluded_seconds",
        "status_seconds",
        "sessions",
    ];
    const SLOW: bool = true;
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Grouping {
    #[serde(default)]
    #[param(inline)]
    group_by: GroupBy,
    /// Also list the enabled users, or the departments, positions or dates, that have no time.
    #[serde(default)]
    include_absent: bool,
}

/// Report total hours by user, department, position or date
///
/// Rows come in the order of their keys. A department's row holds its own time, without that of those below it.
#[utoipa::path(
    tag = "Reports",
    params(Who, Between, Grouping, Paging, Formatting),
    responses((status = OK, body = List<SummaryRow>)),
)]
#[get("/v1/reports/summary")]
pub async fn summary(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(Grouping { group_by, include_absent }): Query<Grouping>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, now) = (access.filter(who).await?, access.node.engine.clock.now());
    let question = Question { filter, dates: between.dates(&access.space.calendar, now)?, group_by, include_absent };
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let clickhouse = access.node.clickhouse.as_deref();
        let groups = access.node.history.summary(&question, &access.space.calendar, &page, now, clickhouse).await?;
        Ok(List::of(groups, &page, |(key, _)| key.clone()).map(SummaryRow::from))
    };
    formatting.answer(access, paging, list).await
}
