//! Hours by day.

use std::collections::BTreeMap;

use actix_web::{get, web::Json};
use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::history::Hours;
use crate::{
    api::{
        access::{Access, Who},
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        range::Between,
    },
    history::DayPlace,
    presence::{DepartmentId, PositionId, Seconds, Stamp, StatusId, Text, UserId},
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

/// Report hours by user and day
///
/// A user has a row for each local day online, and another if their department or position changed.
#[utoipa::path(tag = "Reports", params(Who, Between, Paging), responses((status = OK, body = List<DailyRow>)))]
#[get("/v1/reports/daily")]
pub async fn daily(
    access: Access,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<DailyRow>>> {
    let (history, calendar) = (&access.node.history, &access.space.calendar);
    let (filter, page, now) = (access.filter(who).await?, paging.page()?, access.node.engine.clock.now());
    let rows = history.daily(&filter, calendar, between.dates(calendar, now)?, &page, now).await?;
    let names = history.names(&filter.space, &rows.iter().map(|(place, _)| &place.user).collect()).await?;
    let list = List::of(rows, &page, |(place, _)| place.clone());
    Ok(Json(list.map(|(DayPlace { date, user, department, position }, day)| DailyRow {
        date,
        name: names.get(&user).cloned(),
        user,
        department,
        position,
        hours: day.totals.into(),
        status_seconds: day.status_ms.into_iter().map(|(status, ms)| (status, Seconds::from_ms(ms))).collect(),
        sessions: day.sessions,
        first_online_at: Stamp(day.first_online_at),
        last_offline_at: (day.last_offline_at != now).then_some(Stamp(day.last_offline_at)),
    })))
}
