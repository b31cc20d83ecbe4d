//! A shift, and what it expects of its user at each moment.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    directory::{ShiftId, Space, StatusId, Unit, UserId},
    fault::{Code, Fault},
    time::{Stamp, Time},
};

pub const LONGEST_SHIFT: Duration = Duration::from_secs(86_400);
/// Enough for one in each quarter of an hour.
const MOST_ACTIVITIES: usize = 100;

/// An import keeps the shifts that it replaces as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub id: ShiftId,
    pub user: UserId,
    pub times: Range<Time>,
    /// In order. They lie inside the shift, and do not overlap.
    pub activities: Vec<Activity>,
    pub unit: Unit,
    /// The import that stored it, unless it has been changed since.
    pub import: Option<i64>,
}

/// A part of a shift that is to be spent in one status. Its JSON form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub status: StatusId,
    pub start: Time,
    pub end: Time,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Activity)]
pub struct ShownActivity {
    status: StatusId,
    start: Stamp,
    end: Stamp,
}

impl From<Activity> for ShownActivity {
    fn from(Activity { status, start, end }: Activity) -> Self {
        Self { status, start: Stamp(start), end: Stamp(end) }
    }
}

impl From<ShownActivity> for Activity {
    fn from(ShownActivity { status, start: Stamp(start), end: Stamp(end) }: ShownActivity) -> Self {
        Self { status, start, end }
    }
}

impl Activity {
    pub fn times(&self) -> Range<Time> {
        self.start..self.end
    }
}

pub(super) fn common(one: &Range<Time>, other: &Range<Time>) -> Range<Time> {
    one.start.max(other.start)..one.end.min(other.end)
}

pub(super) fn common_ms(one: &Range<Time>, other: &Range<Time>) -> i64 {
    let Range { start, end } = common(one, other);
    (end.0 - start.0).max(0)
}

/// Checks a shift's times and activities, and puts those in order. `is_status` says which statuses they may have.
pub fn check_plan(
    times: &Range<Time>,
    activities: &mut [Activity],
    is_status: impl Fn(&StatusId) -> bool,
) -> Result<(), Fault> {
    if times.start < Time(0) {
        return Err(Fault::in_field(Code::InvalidValue, "start", "it is before 1970"));
    } else if times.is_empty() {
        return Err(Fault::in_field(Code::InvalidValue, "end", "it must be after the start"));
    } else if times.end.since(times.start) > LONGEST_SHIFT {
        return Err(Fault::in_field(Code::TooLong, "end", "a shift may last 24 hours at most"));
    } else if activities.len() > MOST_ACTIVITIES {
        let fault = Fault::in_field(Code::TooMany, "activities", format!("a shift may have {MOST_ACTIVITIES}"));
        return Err(fault.limit(MOST_ACTIVITIES as u64));
    }
    for (index, activity @ Activity { status, start, end }) in activities.iter().enumerate() {
        let fault = |code, field, what: &str| Fault::in_field(code, &format!("activities[{index}].{field}"), what);
        if !is_status(status) {
            return Err(fault(Code::UnknownStatus, "status", &format!("there is no status {:?}", &**status)).id(status));
        } else if end <= start {
            return Err(fault(Code::InvalidValue, "end", "it must be after the activity's start"));
        } else if *start < times.start || *end > times.end {
            let field = if *end > times.end { "end" } else { "start" };
            return Err(fault(Code::InvalidValue, field, "it lies outside the shift"));
        } else if activities[..index].iter().any(|earlier| common_ms(&earlier.times(), &activity.times()) > 0) {
            return Err(fault(Code::InvalidValue, "start", "it overlaps another activity"));
        }
    }
    activities.sort_unstable_by_key(|activity| activity.start);
    Ok(())
}

impl Shift {
    pub fn overlaps(&self, times: &Range<Time>) -> bool {
        common_ms(&self.times, times) > 0
    }

    pub fn activity_at(&self, time: Time) -> Option<&Activity> {
        self.activities.iter().find(|activity| activity.times().contains(&time))
    }

    /// Whether a user who is online in `status`, or else offline, does as planned at a time within the shift.
    pub fn is_kept_by(&self, status: Option<&StatusId>, time: Time, space: &Space) -> bool {
        match (self.activity_at(time), status) {
            (Some(activity), Some(status)) => activity.status == *status,
            (Some(activity), None) => !space.is_work(&activity.status),
            (None, status) => status.is_some_and(|status| space.is_work(status)),
        }
    }

    /// How much of `times` is to be worked: it lies in the shift, and outside the activities that are not work.
    pub fn planned_work_ms(&self, times: &Range<Time>, space: &Space) -> i64 {
        let time_off = self.activities.iter().filter(|activity| !space.is_work(&activity.status));
        common_ms(&self.times, times) - time_off.map(|activity| common_ms(&activity.times(), times)).sum::<i64>()
    }
}
