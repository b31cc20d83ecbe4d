//! The dates of a space whose totals may not change.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::time::{Calendar, Time};

/// Locked days keep the zone that they were summed in, so there is one stretch of dates for each zone, oldest first. Its
/// JSON form is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock(Vec<Stretch>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stretch {
    through: Date,
    until: Time,
    timezone: String,
}

impl Lock {
    /// The last locked date.
    pub fn through(&self) -> Option<Date> {
        self.0.last().map(|stretch| stretch.through)
    }

    /// When the locked days end, or the epoch if there are none.
    pub fn until(&self) -> Time {
        self.0.last().map_or_else(Time::default, |stretch| stretch.until)
    }

    /// The lock with another last date. Dates that were not locked yet are in `calendar`.
    pub fn moved_to(&self, through: Option<Date>, calendar: &Calendar) -> Self {
        let Some(through) = through else { return Self::default() };
        let (earlier, later) = self.0.split_at(self.0.partition_point(|stretch| stretch.through < through));
        let locked_in = later.first().and_then(|stretch| Calendar::named(&stretch.timezone).ok());
        let (calendar, mut moved) = (locked_in.as_ref().unwrap_or(calendar), Self(earlier.to_vec()));
        let until = moved.until().max(calendar.end_of(through));
        moved.0.pop_if(|last| last.timezone == calendar.name());
        moved.0.push(Stretch { through, until, timezone: calendar.name().into() });
        moved
    }
}
