//! Reads a date, in the ways that spreadsheets write one.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub const NOT_A_DATE: &str = "is not a date; write it as 2026-03-02";
pub const AMBIGUOUS: &str = "is ambiguous: the day or the month may come first; write the year first, with four digits, or \
    give the date order (date_order or --date-order) as dmy or mdy";
const NO_SUCH_DATE: &str = "has a date that does not exist; write it as 2026-03-02 09:00";
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Which comes first in a date such as 03/04/2025.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// Reads the dates of one file, and notes what they show of its order.
#[derive(Default)]
pub struct Dates {
    order: Option<DateOrder>,
    has_day_first: bool,
    has_month_first: bool,
}

impl Dates {
    pub fn new(order: Option<DateOrder>) -> Self {
        Self { order, ..Self::default() }
    }

    /// The order of every date so far that could have only one, such as 14/04/2025.
    pub fn evident_order(&self) -> Option<DateOrder> {
        (self.has_day_first != self.has_month_first).then_some(if self.has_day_first {
            DateOrder::Dmy
        } else {
            DateOrder::Mdy
        })
    }

    /// The error is the rest of a sentence that starts with the cell's value.
    pub fn read(&mut self, text: &str) -> Result<Date, &'static str> {
        let separates = |c: char| c.is_whitespace() || "-/.,()（）年月日년월일".contains(c);
        let mut parts = text.split(separates).filter(|part| !part.is_empty() && !is_weekday(part));
        let [Some(first), Some(second), Some(third), None] = std::array::from_fn(|_| parts.next()) else {
            return Err(NOT_A_DATE);
        };
        let of = |year: &str, month: &str, day: &str| {
            let (century, month) =
                (if year.len() == 2 { 2000 } else { 0 }, month.parse().ok().or_else(|| month_named(month))?);
            Date::new(century + year.parse::<i16>().ok()?, month, day.parse().ok()?).ok()
        };
        if first.len() == 4 && first.bytes().all(|byte| byte.is_ascii_digit()) || text.contains(['年', '년']) {
            return of(first, second, third).ok_or(NO_SUCH_DATE);
        }
        if !matches!(third.len(), 2 | 4) {
            return Err("has no year of two or four digits; write it as 2026-03-02 09:00");
        }
        let (day_first, month_first) = (of(third, second, first), of(third, first, second));
        if month_named(first).or(month_named(second)).is_some() {
            return day_first.or(month_first).ok_or(NO_SUCH_DATE);
        }
        // A date with dots, such as 03.04.2025, has the day first unless the caller gave an order.
        match (self.order.or(text.contains('.').then_some(DateOrder::Dmy)), day_first, month_first) {
            (Some(DateOrder::Dmy), date, _) | (Some(DateOrder::Mdy), _, date) => date.ok_or(NO_SUCH_DATE),
            (None, None, None) => Err(NO_SUCH_DATE),
            // 25/03/26 may be in 2025.
            _ if third.len() == 2 && first.len() == 2 && of(first, second, third).is_some() => Err(AMBIGUOUS),
            (None, Some(one), Some(other)) => (one == other).then_some(one).ok_or(AMBIGUOUS),
            (None, Some(date), None) | (None, None, Some(date)) => {
                self.has_day_first |= day_first.is_some();
                self.has_month_first |= month_first.is_some();
                Ok(date)
            }
        }
    }
}

/// The place of the name that `text` spells or abbreviates, from 1.
fn place_among(names: &[&str], text: &str) -> Option<i8> {
    let begins = |name: &str| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    (1..).zip(names).find(|(_, name)| text.len() >= 3 && begins(name)).map(|(number, _)| number)
}

fn month_named(text: &str) -> Option<i8> {
    place_among(&MONTHS, text)
}

fn is_weekday(text: &str) -> bool {
    place_among(&WEEKDAYS, text).is_some() || text.starts_with("星期") || text.starts_with('周')
}
