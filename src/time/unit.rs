//! Days, weeks and months. Weeks start on Monday.

use std::ops::RangeInclusive;

use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CalendarUnit {
    Day,
    Week,
    Month,
}

impl CalendarUnit {
    /// The day, week or month that has this date.
    pub fn around(self, date: Date) -> RangeInclusive<Date> {
        match self {
            Self::Day => date..=date,
            Self::Week => {
                let since_monday = date.weekday().to_monday_zero_offset();
                date.saturating_sub(since_monday.days())..=date.saturating_add((6 - since_monday).days())
            }
            Self::Month => date.first_of_month()..=date.last_of_month(),
        }
    }

    /// The one before that which has this date.
    pub fn before(self, date: Date) -> RangeInclusive<Date> {
        self.around(self.around(date).start().saturating_sub(1.day()))
    }

    /// The first date of the next one.
    pub fn next_start(self, date: Date) -> Date {
        self.around(date).end().saturating_add(1.day())
    }

    /// Its name in reports: `2026-03-02` for a day or for the week that begins then, and `2026-03` for a month.
    pub fn key_of(self, date: Date) -> String {
        match self {
            Self::Month => date.strftime("%Y-%m").to_string(),
            _ => self.around(date).start().to_string(),
        }
    }

    /// The first date of the one that has this name.
    pub fn start_of_key(self, key: &str) -> Option<Date> {
        if self == Self::Month { format!("{key}-01").parse().ok() } else { key.parse().ok() }
    }
}
