//! The rows of the daily and summary reports, as routes and schedules show them.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::exports::Tabular;
use crate::{
    directory::{DepartmentId, PositionId, Space, StatusId, Text, UserId},
    history::{DayPosition, Group},
    ledger::{Day, Totals},
    time::{Seconds, Stamp, Time},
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
pub struct DailyRow {
    #[schema(value_type = String, format = Date)]
    date: Date,
    user: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    #[serde(flatten)]
    hours: Hours,
    /// The online time in statuses that are work.
    worked_seconds: Seconds,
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

impl DailyRow {
    pub(super) fn of(space: &Space, (place, day): (DayPosition, Day), name: Option<Text>, now: Time) -> Self {
        let DayPosition { date, user, department, position } = place;
        let has_times = (day.first_online_at, day.last_offline_at) != Day::NO_TIMES;
        Self {
            date,
            user,
            name,
            department,
            position,
            hours: day.totals.into(),
            worked_seconds: Seconds::from_ms(space.worked_ms(&day.status_ms)),
            corrected_seconds: Seconds::from_ms(day.totals.corrected_ms),
            status_seconds: in_seconds(day.status_ms),
            sessions: day.sessions,
            first_online_at: has_times.then_some(Stamp(day.first_online_at)),
            last_offline_at: (has_times && day.last_offline_at != now).then_some(Stamp(day.last_offline_at)),
        }
    }
}

impl Tabular for DailyRow {
    const NAME: &str = "daily";
    const COLUMNS: &str = "date user name department position online_seconds active_seconds idle_seconds \
        excluded_seconds status_seconds sessions first_online_at last_offline_at corrected_seconds worked_seconds";
}

fn in_seconds(status_ms: BTreeMap<StatusId, i64>) -> BTreeMap<StatusId, Seconds> {
    status_ms.into_iter().map(|(status, ms)| (status, Seconds::from_ms(ms))).collect()
}

#[derive(Serialize, ToSchema)]
pub struct SummaryRow {
    /// An id, a date, a week's Monday or a month such as `2026-03`. Null for the time of users who had no department, or no position.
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
    /// The online time in statuses that are work.
    worked_seconds: Seconds,
    /// What corrections add to `online_seconds`. It is negative if they take away.
    corrected_seconds: Seconds,
    #[schema(value_type = BTreeMap<String, f64>)]
    status_seconds: BTreeMap<StatusId, Seconds>,
    sessions: i64,
}

impl SummaryRow {
    pub(super) fn of(space: &Space, (key, Group { name, tally, users, days }): (String, Group)) -> Self {
        Self {
            key: Some(key).filter(|key| !key.is_empty()),
            name,
            users,
            days_online: days,
            average_daily_seconds: (tally.totals.online_ms() + days / 2).checked_div(days).map(Seconds::from_ms),
            hours: tally.totals.into(),
            worked_seconds: Seconds::from_ms(space.worked_ms(&tally.status_ms)),
            corrected_seconds: Seconds::from_ms(tally.totals.corrected_ms),
            status_seconds: in_seconds(tally.status_ms),
            sessions: tally.sessions,
        }
    }
}

impl Tabular for SummaryRow {
    const NAME: &str = "summary";
    const COLUMNS: &str = "key name users days_online average_daily_seconds online_seconds active_seconds \
        idle_seconds excluded_seconds status_seconds sessions corrected_seconds worked_seconds";
}
