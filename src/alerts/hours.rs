//! The weekly hours during which an alert is evaluated, in the space's local time.

use jiff::civil::{self, DateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::TimeOfDay;

/// From `from` on each of `days` until the clock next shows `to`, which may be on the day after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = AlertHours)]
pub struct Hours {
    /// Every day, if left out.
    #[serde(default = "every_day")]
    pub(super) days: Vec<Weekday>,
    from: TimeOfDay,
    to: TimeOfDay,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weekday {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

const WEEK: [Weekday; 7] =
    [Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri, Weekday::Sat, Weekday::Sun];

fn every_day() -> Vec<Weekday> {
    WEEK.into()
}

impl Hours {
    pub(super) fn contains(&self, local: DateTime) -> bool {
        let begin_on = |day: civil::Weekday| self.days.contains(&WEEK[day.to_monday_zero_offset() as usize]);
        let (today, time) = (local.weekday(), TimeOfDay::of(local.time()));
        if self.from < self.to {
            begin_on(today) && self.from <= time && time < self.to
        } else {
            (begin_on(today) && self.from <= time) || (begin_on(today.previous()) && time < self.to)
        }
    }
}
