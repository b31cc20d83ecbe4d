//! What a wall clock shows.

use jiff::{
    SignedDuration,
    civil::{self, Date, DateTime},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{calendar::Calendar, instant::Time};

const DAY_MINUTES: u16 = 24 * 60;

/// From `00:00` to `24:00`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "09:00")]
pub struct TimeOfDay(u16);

impl TimeOfDay {
    pub fn of(time: civil::Time) -> Self {
        Self(u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs()))
    }

    /// When the clock shows this on a date. Of a time that comes twice it is the first, and one that is skipped comes late.
    pub fn on(self, date: Date, calendar: &Calendar) -> Time {
        let local = DateTime::from(date).saturating_add(SignedDuration::from_mins(self.0.into()));
        calendar.0.to_timestamp(local).map_or(Time::NEVER, Time::from)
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
