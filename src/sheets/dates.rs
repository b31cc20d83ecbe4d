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
    /// A date that can only have the day first, such as 14/04/2025, and one that can only have the month first.
    day_first: Option<String>,
    month_first: Option<String>,
    /// The earliest and the latest of the ambiguous dates, if the day comes first and if the month does.
    reaches: Option<[(Date, Date); 2]>,
}

impl Dates {
    pub fn new(order: Option<DateOrder>) -> Self {
        Self { order, ..Self::default() }
    }

    /// The order of every date so far that could have only one.
    pub fn evident_order(&self) -> Option<DateOrder> {
        match (&self.day_first, &self.month_first) {
            (Some(_), None) => Some(DateOrder::Dmy),
            (None, Some(_)) => Some(DateOrder::Mdy),
            _ => None,
        }
    }

    /// A date that may be a slip: the file also has the other order, or this date's order spreads the rest over months.
    pub fn doubtful_date(&self) -> Option<&str> {
        let [day_first, month_first] =
            self.reaches.map_or([0; 2], |reaches| reaches.map(|(first, last)| (last - first).get_days()));
        let spreads = |days, otherwise| days > 31 && days > 4 * otherwise;
        match (&self.day_first, &self.month_first) {
            (Some(_), Some(date)) => Some(date),
            (Some(date), None) if spreads(day_first, month_first) => Some(date),
            (None, Some(date)) if spreads(month_first, day_first) => Some(date),
            _ => None,
        }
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
            (None, Some(one), Some(other)) => {
                let reaches = self.reaches.get_or_insert([(one, one), (other, other)]);
                for ((first, last), date) in reaches.iter_mut().zip([one, other]) {
                    (*first, *last) = (date.min(*first), date.max(*last));
                }
                (one == other).then_some(one).ok_or(AMBIGUOUS)
            }
            (None, Some(date), None) | (None, None, Some(date)) => {
                let example = if day_first.is_some() { &mut self.day_first } else { &mut self.month_first };
                example.get_or_insert_with(|| text.trim().into());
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
