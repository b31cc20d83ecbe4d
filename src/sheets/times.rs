//! Reads a date with a time of day, in the ways that spreadsheets write one.

use jiff::{
    civil::{self, Date, DateTime},
    tz::{AmbiguousOffset, Offset},
};
use serde::{Deserialize, Serialize};

use super::table::Cell;
use crate::time::{Calendar, Time};

const NOT_A_TIME: &str = "is not a date with a time of day; write it as 2026-03-02 09:00";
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

/// Reads a cell as an instant. A time without a UTC offset is taken to be in the calendar's zone.
///
/// The error is the rest of a sentence that starts with the cell's value, such as "has no year of four digits; …".
pub fn read(cell: &Cell, calendar: &Calendar, order: Option<DateOrder>) -> Result<Time, String> {
    let (local, offset) = match cell {
        Cell::Time(local) => (*local, None),
        Cell::Date(_) => return Err(NOT_A_TIME.into()),
        Cell::Text(text) => parse_text(text, order)?,
    };
    let zone = || calendar.0.iana_name().unwrap_or("UTC");
    let offset = match (offset, calendar.0.to_ambiguous_timestamp(local).offset()) {
        (Some(offset), _) | (None, AmbiguousOffset::Unambiguous { offset, .. }) => offset,
        (None, AmbiguousOffset::Gap { .. }) => {
            return Err(format!(
                "never happened in {}, where the clocks skipped it; correct it, or add an offset",
                zone()
            ));
        }
        (None, AmbiguousOffset::Fold { before, after, .. }) => {
            let (zone, before, after) = (zone(), clock_offset(before), clock_offset(after));
            return Err(format!(
                "happened twice in {zone}; add {before} for the first time, or {after} for the second"
            ));
        }
    };
    let time = offset.to_timestamp(local).ok().map(Time::from).filter(|time| time.0 >= 0);
    time.ok_or_else(|| "has no date from 1970 on; write it as 2026-03-02 09:00".into())
}

fn clock_offset(offset: Offset) -> String {
    let minutes = offset.seconds().abs() / 60;
    format!("{}{:02}:{:02}", if offset.seconds() < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
}

/// Parses text as a local date and time, and a UTC offset if it has one.
fn parse_text(text: &str, order: Option<DateOrder>) -> Result<(DateTime, Option<Offset>), String> {
    let colon = text.find(':').ok_or(NOT_A_TIME)?;
    let (day, rest) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (clock, rest) = rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(rest.len()));
    let date = date(day.trim_end_matches(['T', 't']), order)?;
    let rest = rest.trim_start().to_ascii_uppercase();
    let (half, zone) = match rest.split_at_checked(2) {
        Some(("AM", zone)) => (Some(0), zone),
        Some(("PM", zone)) => (Some(12), zone),
        _ => (None, rest.as_str()),
    };
    let local = at(date, clock, half).ok_or(NOT_A_TIME)?;
    let unknown = "has a zone that cannot be read; write an offset such as +01:00 or Z, or none for the space's zone";
    Ok((local, Some(zone.trim()).filter(|zone| !zone.is_empty()).map(|zone| offset(zone).ok_or(unknown)).transpose()?))
}

fn date(text: &str, order: Option<DateOrder>) -> Result<Date, &'static str> {
    let separates = |c: char| c.is_whitespace() || matches!(c, '-' | '/' | '.' | ',' | '年' | '月' | '日');
    let parts: Vec<&str> = text.split(separates).filter(|part| !part.is_empty()).collect();
    let [first, second, third] = parts[..] else { return Err(NOT_A_TIME) };
    let of = |year: &str, month: &str, day: &str| {
        let month = month.parse().ok().or_else(|| month_named(month))?;
        Date::new(year.parse().ok()?, month, day.parse().ok()?).ok()
    };
    let no_such_date = "has a date that does not exist; write it as 2026-03-02 09:00";
    if first.len() == 4 && first.bytes().all(|byte| byte.is_ascii_digit()) {
        return of(first, second, third).ok_or(no_such_date);
    }
    if third.len() != 4 {
        return Err("has no year of four digits; write it as 2026-03-02 09:00");
    }
    let named = month_named(first).or(month_named(second)).is_some();
    // A date with dots, such as 03.04.2025, has the day first unless the caller gave an order.
    let order = order.or(text.contains('.').then_some(DateOrder::Dmy)).filter(|_| !named);
    let day_first = of(third, second, first).filter(|_| order != Some(DateOrder::Mdy));
    let month_first = of(third, first, second).filter(|_| order != Some(DateOrder::Dmy));
    match (day_first, month_first) {
        (Some(one), Some(other)) if one != other => {
            Err("is ambiguous: the day or the month may come first; write the \
             year first, as in 2026-03-02, or give the date order (date_order or --date-order) as dmy or mdy")
        }
        (one, other) => one.or(other).ok_or(no_such_date),
    }
}

fn month_named(name: &str) -> Option<i8> {
    let name = Some(name).filter(|name| name.len() >= 3)?.to_ascii_lowercase();
    (1..).zip(MONTHS).find(|(_, month)| month.starts_with(&name)).map(|(number, _)| number)
}

/// Combines a date with the time of day in `clock`. `half` is 0 for AM, 12 for PM, and `None` for a 24-hour clock, on
/// which 24:00 means the end of the day.
fn at(date: Date, clock: &str, half: Option<i8>) -> Option<DateTime> {
    let (hour, rest) = clock.split_once(':')?;
    let (hour, rest): (i8, civil::Time) = (hour.parse().ok()?, format!("00:{rest}").parse().ok()?);
    let hour = match half {
        Some(half) => (1..=12).contains(&hour).then_some(hour % 12 + half)?,
        None if hour == 24 && rest == civil::Time::midnight() => return Some(date.tomorrow().ok()?.into()),
        None => hour,
    };
    Some(date.to_datetime(rest.with().hour(hour).build().ok()?))
}

fn offset(zone: &str) -> Option<Offset> {
    let signed = ["Z", "UTC", "GMT"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    let (sign, digits) = match signed.split_at_checked(1) {
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => return signed.is_empty().then_some(Offset::UTC),
    };
    let packed = || digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or_else(packed).unwrap_or((digits, "0"));
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?);
    // Real offsets run from -12:00 to +14:00. Refusing others keeps a shift such as `09:00-17:00` from being read as a
    // time with an offset.
    let seconds = sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60);
    Offset::from_seconds(seconds).ok().filter(|_| (-12 * 3600..=14 * 3600).contains(&seconds))
}
