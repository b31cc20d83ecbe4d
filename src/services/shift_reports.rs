//! Reports how shifts were kept, and how many people there were through the day.

use std::{collections::BTreeMap, sync::Arc};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        error::{Error, Result},
        flush::Flusher,
        pages::Pages,
        paging::List,
        permissions::{Permissions, Who},
        range::Between,
    },
    exports::Tabular,
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::{DepartmentId, PositionId, ShiftId, Space, StatusId, Text, UserId},
    history::{Filter, GroupBy, History, ListPosition, NamedKind, ShiftQuestion},
    shifts::{Interval, Outcome, Shift, Staffing, Step},
    time::{Seconds, Stamp, Time},
};

/// The most that the staffing report covers: a year of quarter hours is 35,136 rows.
const MOST_STAFFED_DAYS: i32 = 366;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ShiftGrouping {
    /// Without it there is a row for each shift.
    #[param(inline)]
    group_by: Option<GroupBy>,
}

#[derive(Serialize, ToSchema)]
struct ShiftFigures {
    /// The shift's length; for one that is running, so far.
    scheduled_seconds: Seconds,
    /// Within the shift's reach: from two hours before it to two after, and no further than halfway to the next.
    online_seconds: Seconds,
    worked_seconds: Seconds,
    /// From the start to the first online moment within the shift.
    late_seconds: Seconds,
    /// From the last online moment within the shift to its end.
    left_early_seconds: Seconds,
    /// Worked within the reach, but outside the shift.
    extra_seconds: Seconds,
    /// Spent as planned.
    adherent_seconds: Seconds,
    /// `adherent_seconds` over `scheduled_seconds`.
    adherence: Option<f64>,
    /// `worked_seconds` over the scheduled time outside activities that are not work. Null if there is none.
    conformance: Option<f64>,
}

impl From<Outcome> for ShiftFigures {
    fn from(outcome: Outcome) -> Self {
        Self {
            scheduled_seconds: Seconds::from_ms(outcome.scheduled_ms),
            online_seconds: Seconds::from_ms(outcome.online_ms),
            worked_seconds: Seconds::from_ms(outcome.worked_ms),
            late_seconds: Seconds::from_ms(outcome.late_ms),
            left_early_seconds: Seconds::from_ms(outcome.left_early_ms),
            extra_seconds: Seconds::from_ms(outcome.extra_ms),
            adherent_seconds: Seconds::from_ms(outcome.adherent_ms),
            adherence: outcome.adherence(),
            conformance: outcome.conformance(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ShiftRow {
    id: ShiftId,
    /// On which it starts, in its department's zone.
    #[schema(value_type = String, format = Date)]
    date: Date,
    user: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    start: Stamp,
    end: Stamp,
    /// Whether there is no online time within the shift.
    absent: bool,
    #[serde(flatten)]
    figures: ShiftFigures,
}

impl Tabular for ShiftRow {
    const NAME: &str = "adherence";
    const COLUMNS: &str = "date user name department position start end absent scheduled_seconds online_seconds \
        worked_seconds late_seconds left_early_seconds extra_seconds adherent_seconds adherence conformance id";
}

#[derive(Serialize, ToSchema)]
pub struct ShiftTotals {
    /// As in the summary.
    key: Option<String>,
    name: Option<Text>,
    shifts: u32,
    /// How many of them were missed, and how many begun late.
    absent: u32,
    late: u32,
    #[serde(flatten)]
    figures: ShiftFigures,
}

impl Tabular for ShiftTotals {
    const NAME: &str = "adherence";
    const COLUMNS: &str = "key name shifts absent late scheduled_seconds online_seconds worked_seconds late_seconds \
        left_early_seconds extra_seconds adherent_seconds adherence conformance";
}

pub enum ShiftReport {
    Rows(Pages<ShiftRow>),
    Totals(Pages<ShiftTotals>),
}

/// Each figure is a mean number of people. For the interval that is running, all but `scheduled` are of its time so far.
#[derive(Serialize, ToSchema)]
pub struct StaffingRow {
    start: Stamp,
    online: f64,
    /// Online in a status that is work.
    working: f64,
    /// On a shift, its breaks included.
    scheduled: f64,
    #[schema(value_type = BTreeMap<String, f64>)]
    by_status: BTreeMap<StatusId, f64>,
}

impl StaffingRow {
    fn of(space: &Space, Interval { times, scheduled_ms, status_ms }: Interval, now: Time) -> Self {
        let mean = |ms: i64, until: Time| ms as f64 / (until.0 - times.start.0).max(1) as f64;
        let so_far = |ms| mean(ms, times.end.min(now));
        Self {
            start: Stamp(times.start),
            online: so_far(status_ms.values().sum()),
            working: so_far(space.worked_ms(&status_ms)),
            scheduled: mean(scheduled_ms, times.end),
            by_status: status_ms.into_iter().map(|(status, ms)| (status, so_far(ms))).collect(),
        }
    }
}

impl Tabular for StaffingRow {
    const NAME: &str = "staffing";
    const COLUMNS: &str = "start online working scheduled by_status";
}

#[derive(Clone)]
pub struct ShiftReportService {
    pub history: Arc<History>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
    pub flusher: Flusher,
}

impl ShiftReportService {
    pub async fn shifts(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        ShiftGrouping { group_by }: ShiftGrouping,
    ) -> Result<ShiftReport> {
        let calendar = access.space.calendar_of(who.department.as_ref());
        let (filter, now) = self.filter_as_of_now(access, who).await?;
        let dates = between.dates(calendar, now)?;
        // Retention does not tell the cache of spaces when it seals days.
        let history = self.history.clone();
        let space = Space { sealed_at: history.sealed_at(&access.space.id).await?, ..Space::clone(&access.space) };
        let Some(group_by) = group_by else {
            let rows = Pages::new(async move |paging| {
                let (question, page) =
                    (ShiftQuestion { space: &space, filter: &filter, dates: dates.clone(), now }, paging.page()?);
                let rows = history.shift_outcomes(&question, &page).await?;
                let names = history.names(&space.id, &rows.iter().map(|(shift, ..)| &shift.user).collect()).await?;
                let list = List::of(rows, &page, |(last, ..)| ListPosition::new(last.times.start, &last.user));
                Ok(list.map(|(Shift { id, user, times, unit, .. }, date, outcome)| ShiftRow {
                    id,
                    date,
                    name: names.get(&user).cloned(),
                    user,
                    department: unit.department,
                    position: unit.position,
                    start: Stamp(times.start),
                    end: Stamp(times.end),
                    absent: outcome.absent > 0,
                    figures: outcome.into(),
                }))
            });
            return Ok(ShiftReport::Rows(rows.slow()));
        };
        let totals = Pages::new(async move |paging| {
            let (question, page) =
                (ShiftQuestion { space: &space, filter: &filter, dates: dates.clone(), now }, paging.page()?);
            let groups = history.shift_totals(&question, group_by, &page).await?;
            let keys = Vec::from_iter(groups.iter().map(|(key, _)| key.as_str()));
            let names = match group_by {
                GroupBy::User => history.names_of(&space.id, NamedKind::User, &keys).await?,
                GroupBy::Department => history.names_of(&space.id, NamedKind::Department, &keys).await?,
                GroupBy::Position => history.names_of(&space.id, NamedKind::Position, &keys).await?,
                GroupBy::Date | GroupBy::Week | GroupBy::Month => Default::default(),
            };
            Ok(List::of(groups, &page, |(key, _)| key.clone()).map(|(key, outcome)| ShiftTotals {
                name: names.get(&key).map(|name| name.as_str().into()),
                key: Some(key).filter(|key| !key.is_empty()),
                shifts: outcome.shifts,
                absent: outcome.absent,
                late: outcome.late,
                figures: outcome.into(),
            }))
        });
        Ok(ShiftReport::Totals(totals.slow()))
    }

    /// Its days are those of the department that is asked about, or else the space's.
    pub async fn staffing(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        step: Step,
    ) -> Result<Pages<StaffingRow>> {
        let (history, space) = (self.history.clone(), access.space.clone());
        let calendar = space.calendar_of(who.department.as_ref()).clone();
        let (filter, now) = self.filter_as_of_now(access, who).await?;
        let times = between.times(&calendar, now)?;
        if (calendar.date_of(Time(times.end.0 - 1)) - calendar.date_of(times.start)).get_days() >= MOST_STAFFED_DAYS {
            return Err(Error::malformed(format!("the staffing report covers {MOST_STAFFED_DAYS} days at most")));
        }
        let rows = Pages::new(async move |paging| {
            let page = paging.page::<Time>()?;
            let from = page.after.into_iter().fold(times.start, Time::max);
            let intervals = step.intervals(from, &calendar).take_while(|interval| interval.start < times.end);
            let mut staffing = Staffing::new(intervals.take(page.limit));
            history.fill_staffing(&mut staffing, &filter, now).await?;
            Ok(List::of(staffing.0, &page, |last| last.times.end)
                .map(|interval| StaffingRow::of(&space, interval, now)))
        });
        Ok(rows.slow())
    }

    /// Someone who has just arrived must not be reported as absent, so history first catches up.
    async fn filter_as_of_now(&self, access: &Access, who: Who) -> Result<(Filter, Time)> {
        let filter = self.permissions.filter(access, who).await?;
        if access.space.policy.as_ref().is_some_and(|policy| !policy.history) {
            return Err(Error::invalid(
                "this space stores no hours, so everyone would seem absent; set its `history` to true",
            ));
        }
        let now = self.clock.now();
        self.flusher.flush_if_quick().await;
        Ok((filter, now))
    }
}
