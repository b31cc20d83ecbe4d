//! Reads a workbook's value as its number format shows it.

use calamine::{DataRef, ExcelDateTime};
use jiff::{SignedDuration, civil::Date, tz::Offset};
use ssfmt::{FormatOptions, NumberFormat};

use crate::sheets::{cells::Cell, times::offset};

/// Spreadsheets keep 15 significant digits, so a number this large may have been rounded. It is read in `E+` notation,
/// which `Row::id` refuses.
const EXACT_BELOW: f64 = 1e15;
/// Excel's limit.
const LONGEST_CODE: usize = 255;

/// The parts of a cell's number format that affect how its value is read.
#[derive(Default)]
pub struct CellFormat {
    /// A format that makes an id of a whole number, as `"EMP"000` makes EMP007 of 7.
    of_id: Option<NumberFormat>,
    /// Whether the format shows no time of day.
    without_clock: bool,
    /// The UTC offset that the format shows after a time.
    offset: Option<Offset>,
}

impl CellFormat {
    pub fn parse(code: &str) -> Self {
        // Only the part before `;` applies to positive numbers, unless it has a condition.
        let has_condition = ["[<", "[>", "[="].iter().any(|start| code.contains(start));
        let first = if has_condition { code } else { code.split(';').next().unwrap_or_default() };
        // For a whole number, these two are the same as `0`.
        let as_digits = |(place, part): (usize, &str)| match place % 2 {
            0 if !part.contains("\\@") => part.replace("General", "0").replace('@', "0"),
            _ => part.to_owned(),
        };
        let first = &Vec::from_iter(first.split('"').enumerate().map(as_digits)).join("\"");
        // Outside quotes and escapes, these make an amount of a number: `1,234.00` is the id 1234.
        let unquoted = String::from_iter(first.split('"').step_by(2)).replace("\\.", "").replace("\\,", "");
        let is_id = unquoted.contains(['0', '#']) && !unquoted.contains(['.', ',', '%']) && !unquoted.contains("E+");
        let literal = first.replace(['"', '\\'], "");
        Self {
            of_id: (is_id && first.len() <= LONGEST_CODE).then(|| NumberFormat::parse(first).ok()).flatten(),
            without_clock: !code.contains(['h', 'H']),
            offset: literal.rsplit(' ').next().filter(|last| last.starts_with(['+', '-'])).and_then(offset),
        }
    }

    pub fn cell(&self, value: &DataRef<'_>) -> Option<Cell> {
        match value {
            DataRef::Empty => None,
            DataRef::SharedString(text) => Cell::text(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::text(text),
            DataRef::Float(number) => self.number(*number),
            DataRef::Int(number) => self.number(*number as f64),
            DataRef::Bool(flag) => Cell::text(if *flag { "TRUE" } else { "FALSE" }),
            DataRef::Error(error) => Cell::text(&error.to_string()),
            DataRef::DateTime(serial) => self.time(serial).or_else(|| Cell::text(&serial.as_f64().to_string())),
        }
    }

    fn number(&self, number: f64) -> Option<Cell> {
        match &self.of_id {
            _ if number.abs() >= EXACT_BELOW => Cell::text(&format!("{number:E}").replace('E', "E+")),
            Some(format) if number >= 0.0 && number.fract() == 0.0 => {
                Cell::text(format.format(number, &FormatOptions::default()).trim())
            }
            _ => Cell::text(&number.to_string()),
        }
    }

    fn time(&self, serial: &ExcelDateTime) -> Option<Cell> {
        // A time of day is a fraction of one day. A night shift's end may be written as 30:00.
        if (0.0..2.0).contains(&serial.as_f64()) {
            return Some(Cell::Clock(SignedDuration::from_millis((serial.as_f64() * 86_400_000.0).round() as i64)));
        }
        let (year, month, day, hour, minute, second, ms) = serial.to_ymd_hms_milli();
        let clock = [(hour, 3_600_000), (minute, 60_000), (second, 1000)].map(|(count, ms)| i64::from(count) * ms);
        let since_midnight = SignedDuration::from_millis(clock.iter().sum::<i64>() + i64::from(ms));
        let time =
            Date::new(year as i16, month as i8, day as i8).ok()?.at(0, 0, 0, 0).checked_add(since_midnight).ok()?;
        Some(if self.without_clock && since_midnight.is_zero() {
            Cell::Date(time.date())
        } else {
            Cell::Time(time, self.offset)
        })
    }
}
