//! Reads a time of day, with or without its date, in the ways that spreadsheets write one.
//!
//! Each error is the rest of a sentence that starts with the cell's value, such as "is not a date; …".

use jiff::{
    SignedDuration,
    civil::{self, Date, DateTime},
    tz::{AmbiguousOffset, Offset},
};

use super::{
    cells::Cell,
    dates::{Dates, NOT_A_DATE},
};
use crate::time::{Calendar, Time};

pub const NOT_A_TIME: &str =
    "is not a date with a time of day; write it as 2026-03-02 09:00, or as 09:00 beside a column `date`";
/// Words for the halves of the day, each with the hour at which it begins. Some stand before the clock, and some after it.
const HALVES: [(&str, i64); 10] = [
    ("AM", 0),
    ("PM", 12),
    ("A.M.", 0),
    ("P.M.", 12),
    ("上午", 0),
    ("下午", 12),
    ("午前", 0),
    ("午後", 12),
    ("오전", 0),
    ("오후", 12),
];

/// What a cell says of a time.
pub struct Written {
    pub date: Option<Date>,
    pub since_midnight: SignedDuration,
    pub offset: Option<Offset>,
}

pub fn read(cell: &Cell, dates: &mut Dates) -> Result<Written, &'static str> {
    match cell {
        Cell::Time(local, offset) => {
            let since_midnight = local.time().duration_since(civil::Time::midnight());
            Ok(Written { date: Some(local.date()), since_midnight, offset: *offset })
        }
        Cell::Clock(since_midnight) => Ok(Written { date: None, since_midnight: *since_midnight, offset: None }),
        Cell::Date(_) => Err(NOT_A_TIME),
        Cell::Text(text) => parse_text(text, dates),
    }
}

/// Reads a cell of a column of dates. Programs often add the time 00:00 to those.
pub fn read_date(cell: &Cell, dates: &mut Dates) -> Result<Date, &'static str> {
    match cell {
        Cell::Date(date) => Ok(*date),
        Cell::Text(text) if !text.contains(':') => dates.read(text),
        _ => read(cell, dates)?.date.ok_or(NOT_A_DATE),
    }
}

/// A time without a UTC offset is taken to be in the calendar's zone.
pub fn instant(local: DateTime, offset: Option<Offset>, calendar: &Calendar) -> Result<Time, String> {
    let zone = || calendar.name();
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

pub fn clock_offset(offset: Offset) -> String {
    let minutes = offset.seconds().abs() / 60;
    format!("{}{:02}:{:02}", if offset.seconds() < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
}

fn parse_text(text: &str, dates: &mut Dates) -> Result<Written, &'static str> {
    let Some(colon) = text.find(':') else {
        // A whole hour, such as `9am`.
        let (hour, half) = text.split_at(text.trim_end_matches(|c: char| !c.is_ascii_digit()).len());
        let has_half = HALVES.iter().any(|(word, _)| word.eq_ignore_ascii_case(half.trim()));
        return if has_half { parse_text(&format!("{hour}:00{half}"), dates) } else { Err(NOT_A_TIME) };
    };
    let (day, rest) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (clock, rest) = rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(rest.len()));
    let (day, rest) = (day.trim_end(), rest.trim_start().to_ascii_uppercase());
    let half = HALVES.iter().find_map(|(word, hour)| {
        let before = day.strip_suffix(word).map(|day| (day, rest.as_str()));
        before.or_else(|| Some((day, rest.strip_prefix(word)?))).map(|(day, zone)| (day, Some(*hour), zone))
    });
    let (day, half, zone) = half.unwrap_or((day, None, &rest));
    let day = day.strip_suffix(['T', 't']).filter(|day| day.ends_with(|c: char| c.is_ascii_digit())).unwrap_or(day);
    let date = Some(day).filter(|day| !day.is_empty()).map(|day| dates.read(day)).transpose();
    let date = date.map_err(|what| if what == NOT_A_DATE { NOT_A_TIME } else { what })?;
    let unknown = "has a zone that cannot be read; write an offset such as +01:00 or Z, or none for the space's zone";
    Ok(Written {
        date,
        since_midnight: since_midnight(clock, half).ok_or(NOT_A_TIME)?,
        offset: Some(zone.trim())
            .filter(|zone| !zone.is_empty())
            .map(|zone| offset(zone).ok_or(unknown))
            .transpose()?,
    })
}

/// `half` is 0 for AM, 12 for PM, and `None` for a 24-hour clock, on which 24:00 means the end of the day.
fn since_midnight(clock: &str, half: Option<i64>) -> Option<SignedDuration> {
    let (hour, rest) = clock.split_once(':')?;
    let (hour, rest): (i64, civil::Time) = (hour.parse().ok()?, format!("00:{rest}").parse().ok()?);
    let hour = match half {
        // In Japanese, half past noon is 午後0:30.
        Some(half) => (0..=12).contains(&hour).then_some(hour % 12 + half)?,
        None => (hour < 24 || hour == 24 && rest == civil::Time::midnight()).then_some(hour)?,
    };
    Some(SignedDuration::from_hours(hour) + rest.duration_since(civil::Time::midnight()))
}

pub fn offset(zone: &str) -> Option<Offset> {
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
