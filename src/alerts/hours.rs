//! The weekly hours during which an alert is evaluated, in the space's local time.

use jiff::civil::{self, DateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const DAY_MINUTES: u16 = 24 * 60;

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

/// From `00:00` to `24:00`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "09:00")]
pub struct TimeOfDay(u16);

impl TimeOfDay {
    fn of(time: civil::Time) -> Self {
        Self(u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs()))
    }
}

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match civil::Time::strptime("%H:%M", &text) {
            Ok(time) => Ok(Self::of(time)),
            Err(_) if text == "24:00" => Ok(Self(DAY_MINUTES)),
            Err(_) => Err(format!("{text:?} is not a time of day such as \"09:00\"")),
        }
    }
}

impl From<TimeOfDay> for String {
    fn from(TimeOfDay(minutes): TimeOfDay) -> Self {
        format!("{:02}:{:02}", minutes / 60, minutes % 60)
    }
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
