//! The dates of a space whose totals may not change.

use std::sync::LazyLock;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{
    ids::DepartmentId,
    zones::{Cutoff, Zones},
};
use crate::time::{Calendar, Time};

/// Locked days keep the zones that they were summed in, so each change of a zone begins another stretch of dates. They are
/// oldest first. Its JSON form is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock(Vec<Stretch>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stretch {
    through: Date,
    #[serde(flatten)]
    end: Cutoff,
    timezone: Calendar,
    #[serde(default, skip_serializing_if = "Zones::is_empty")]
    zones: Zones,
}

static NOTHING_LOCKED: LazyLock<Cutoff> = LazyLock::new(Cutoff::default);

impl Lock {
    /// The last locked date.
    pub fn through(&self) -> Option<Date> {
        self.0.last().map(|stretch| stretch.through)
    }

    /// When the locked days end, or the epoch if there are none.
    pub fn end(&self) -> &Cutoff {
        self.0.last().map_or(&NOTHING_LOCKED, |stretch| &stretch.end)
    }

    /// The date that a department's time is summed under. `calendar` is the one that it has now.
    pub(super) fn date_of(&self, department: Option<&DepartmentId>, at: Time, calendar: &Calendar) -> Date {
        let (earlier, later) = self.0.split_at(self.0.partition_point(|stretch| stretch.end.of(department) <= at));
        let calendar = later.first().map_or(calendar, |it| it.zones.get(department).unwrap_or(&it.timezone));
        let first = earlier.last().and_then(|stretch| stretch.through.tomorrow().ok());
        first.into_iter().fold(calendar.date_of(at), Date::max)
    }

    /// The lock with another last date. Dates that were not locked yet are in `calendar` and `zones`.
    pub(super) fn moved_to(&self, through: Option<Date>, calendar: &Calendar, zones: &Zones) -> Self {
        let Some(through) = through else { return Self::default() };
        let (earlier, later) = self.0.split_at(self.0.partition_point(|stretch| stretch.through < through));
        let (calendar, zones) = later.first().map_or((calendar, zones), |stretch| (&stretch.timezone, &stretch.zones));
        let mut moved = Self(earlier.to_vec());
        let end = moved.end().or_later(&Cutoff::at_end_of(through, calendar, zones));
        moved.0.pop_if(|last| (&last.timezone, &last.zones) == (calendar, zones));
        moved.0.push(Stretch { through, end, timezone: calendar.clone(), zones: zones.clone() });
        moved
    }
}
