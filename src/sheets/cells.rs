//! The cells and rows of a file, whatever its format.

use std::{fmt, ops::Deref};

use jiff::{
    SignedDuration,
    civil::{Date, DateTime},
    tz::Offset,
};

use super::{
    error::{Result, quoted},
    limits::{CELL_CHARACTERS, COLUMNS, ROW_BYTES, exceeded},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(CellText),
    /// It has an offset if its format shows one, as in Rollcall's exports.
    Time(DateTime, Option<Offset>),
    /// A date whose cell format shows no time of day.
    Date(Date),
    /// A time of day without a date, as the time since midnight.
    Clock(SignedDuration),
}

/// It reads and compares as trimmed text, but keeps what was written.
#[derive(Clone, Debug)]
pub struct CellText(pub String);

impl Deref for CellText {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
    }
}

impl PartialEq for CellText {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Cell {
    /// `None` if there is only white space.
    pub fn text(text: &str) -> Option<Self> {
        Some(CellText(text.to_owned())).filter(|text| !text.is_empty()).map(Self::Text)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => formatter.write_str(text),
            Self::Time(time, _) => time.fmt(formatter),
            Self::Clock(since_midnight) => {
                write!(formatter, "{:02}:{:02}", since_midnight.as_hours(), since_midnight.as_mins() % 60)
            }
            Self::Date(date) => date.fmt(formatter),
        }
    }
}

/// The cells of a row that are not empty, each with its column.
#[derive(Clone, Debug)]
pub struct Line {
    /// The row number that a spreadsheet would show, starting at 1.
    pub number: u32,
    pub cells: Vec<(usize, Cell)>,
}

impl Line {
    /// Fails if the row is past a limit.
    pub fn check_size(&self) -> Result<()> {
        let (row, remedy) = (format_args!("row {}: it", self.number), "remove what is not a part of the table");
        let texts =
            || self.cells.iter().filter_map(|(_, cell)| if let Cell::Text(text) = cell { Some(&text.0) } else { None });
        if self.cells.last().is_some_and(|(place, _)| *place >= COLUMNS) || self.cells.len() > COLUMNS {
            Err(exceeded(row, COLUMNS, "columns", remedy))
        } else if texts().any(|text| text.len() > CELL_CHARACTERS && text.chars().count() > CELL_CHARACTERS) {
            Err(exceeded(row, CELL_CHARACTERS, "characters in one cell", remedy))
        } else if texts().map(String::len).sum::<usize>() > ROW_BYTES {
            Err(exceeded(row, ROW_BYTES, "bytes of text", remedy))
        } else {
            Ok(())
        }
    }

    /// The row's values, formatted for an error message.
    pub fn shown(&self) -> String {
        quoted(&self.cells.iter().map(|(_, cell)| cell.to_string()).collect::<Vec<_>>().join(", "))
    }
}
