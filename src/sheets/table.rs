//! Finds a table's header among the rows of a file, and reads the rows below it by column.

use std::{fmt, ops::Deref, str::FromStr};

use bytesize::ByteSize;
use encoding_rs::Encoding;
use jiff::civil::{Date, DateTime};

use super::error::{Error, Result, quoted};
use crate::{
    directory::Text,
    fault::{Code, Fault},
};

/// How many rows of titles and notes may stand above the header.
pub const HEADER_WITHIN: usize = 100;
/// What spreadsheets show, and save, for a formula that failed.
const FAILURES: [&str; 8] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"];

pub struct Upload {
    pub bytes: Vec<u8>,
    /// The encoding of a text file. A byte-order mark in the file overrides it.
    pub encoding: &'static Encoding,
    /// The most that a workbook may unpack to.
    pub limit: ByteSize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(CellText),
    Time(DateTime),
    /// A date whose cell format shows no time of day.
    Date(Date),
}

/// It reads and compares as trimmed text, but keeps what was written.
#[derive(Clone, Debug)]
pub struct CellText(String);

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
            Self::Time(time) => time.fmt(formatter),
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
    /// The row's values, formatted for an error message.
    fn shown(&self) -> String {
        quoted(&self.cells.iter().map(|(_, cell)| cell.to_string()).collect::<Vec<_>>().join(", "))
    }
}

/// The columns that an import expects. Each has a list of accepted names, the first of which is used in messages.
pub struct Columns {
    pub names: &'static [&'static [&'static str]],
    /// The first `required` columns must be present. The rest are optional.
    pub required: usize,
}

impl Columns {
    /// The index of the column that a header cell names, ignoring case, spaces, underscores and hyphens.
    fn named(&self, cell: &Cell) -> Option<usize> {
        let Cell::Text(text) = cell else { return None };
        let letters = || text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-'));
        let is_called = |name: &&str| letters().map(|c| c.to_ascii_lowercase()).eq(name.chars());
        self.names.iter().position(|names| names.iter().any(is_called))
    }

    fn score(&self, line: &Line) -> HeaderScore {
        let found =
            line.cells.iter().filter_map(|(_, cell)| self.named(cell)).fold(0u32, |found, column| found | 1 << column);
        HeaderScore { complete: found.trailing_ones() as usize >= self.required, columns: found.count_ones() }
    }

    /// Picks the header row: the first line that has every required column, unless the line right after it matches more
    /// columns. The search stops there, so that a later line cannot win and cause the data above it to be skipped. If
    /// no line has every required column, returns the closest match, for the error message.
    pub fn best_header(&self, lines: impl Iterator<Item = Line>) -> Option<(HeaderScore, Line)> {
        let mut best: Option<(HeaderScore, Line)> = None;
        for line in lines.take(HEADER_WITHIN) {
            let score = self.score(&line);
            match &best {
                Some((best_score, _)) if score <= *best_score && best_score.complete => break,
                Some((best_score, _)) if score <= *best_score => {}
                _ => best = Some((score, line)),
            }
        }
        best
    }
}

/// How well a line matches the expected header: whether it has every required column, then how many columns it has. A
/// better match compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeaderScore {
    pub complete: bool,
    columns: u32,
}

pub struct Header {
    columns: &'static Columns,
    line: Line,
    /// For each expected column, its position in the file, if it is there.
    places: Vec<Option<usize>>,
}

impl Header {
    pub fn new(columns: &'static Columns, best: Option<(HeaderScore, Line)>) -> Result<Self> {
        let required = columns.names[..columns.required].iter().map(|names| names[0]).collect::<Vec<_>>();
        let remedy = format!("the table needs a header row with the columns {}", required.join(", "));
        let (_, line) = best.ok_or_else(|| Error::Invalid(format!("the file is empty; {remedy}")))?;
        let mut places = vec![None; columns.names.len()];
        for (place, cell) in &line.cells {
            if let Some(column) = columns.named(cell).filter(|column| places[*column].replace(*place).is_some()) {
                let (row, name) = (line.number, columns.names[column][0]);
                return Err(Error::Invalid(format!("row {row}: two columns stand for {name:?}; remove or rename one")));
            }
        }
        if let Some((missing, _)) = required.iter().zip(&places).find(|(_, place)| place.is_none()) {
            let (row, found) = (line.number, line.shown());
            let remedy = if found.contains(r"\0") { "if this is UTF-16, name the charset utf-16le" } else { &remedy };
            let detail = format!("row {row}: there is no column {missing:?} in {found}; {remedy}");
            return Err(Fault::new(Code::MissingColumn, detail).row(row).field(missing).into());
        }
        Ok(Self { columns, line, places })
    }

    pub fn number(&self) -> u32 {
        self.line.number
    }

    /// The names of the columns that are not read.
    pub fn ignored(&self) -> Vec<Text> {
        let unknown = self.line.cells.iter().filter(|(place, _)| !self.reads(*place));
        unknown.map(|(_, cell)| cell.to_string().as_str().into()).collect()
    }

    pub fn reads(&self, place: usize) -> bool {
        self.places.contains(&Some(place))
    }

    /// Returns the line as a data row. It is `None` if the line is empty, is not below the header, or repeats the
    /// header, as happens in concatenated files. A second header with different columns is an error.
    pub fn row<'a>(&'a self, line: &'a Line) -> Result<Option<Row<'a>>> {
        if line.number <= self.number() || line.cells.is_empty() || line.cells == self.line.cells {
            return Ok(None);
        }
        let score = self.columns.score(line);
        if !score.complete || score.columns == 1 && line.cells.len() > 1 {
            return Ok(Some(Row { header: self, line, keeps_spaces: false }));
        }
        if Self::new(self.columns, Some((score, line.clone())))?.places == self.places {
            return Ok(None);
        }
        Err(Error::Invalid(format!(
            "row {}: {} is a second header, unlike that in row {}; give all rows the same columns, or import the parts apart",
            line.number,
            line.shown(),
            self.number()
        )))
    }
}

/// A data row. The `column` argument of its methods is an index into [`Columns::names`], not a position in the file.
pub struct Row<'a> {
    header: &'a Header,
    line: &'a Line,
    /// Set for a row of Rollcall's own export, where `ann ` is another user than `ann`.
    pub keeps_spaces: bool,
}

impl Row<'_> {
    /// Whether the header begins with exactly these names, which are separated by spaces.
    pub fn header_starts_with(&self, names: &str) -> bool {
        let mut cells = self.header.line.cells.iter();
        names.split(' ').all(|name| matches!(cells.next(), Some((_, Cell::Text(text))) if text.0 == name))
    }

    /// The text, as it was written, under a header that need not be among the expected columns. It is empty if the
    /// cell is, and `None` if there is no such header.
    pub fn under(&self, name: &str) -> Option<&str> {
        let (place, _) =
            self.header.line.cells.iter().find(|(_, cell)| matches!(cell, Cell::Text(text) if **text == *name))?;
        match self.line.cells.iter().find(|(at, _)| at == place) {
            Some((_, Cell::Text(text))) => Some(&text.0),
            _ => Some(""),
        }
    }

    pub fn has_column(&self, column: usize) -> bool {
        self.header.places[column].is_some()
    }

    pub fn number(&self) -> u32 {
        self.line.number
    }

    /// Whether the row has a single value although the header has several columns.
    pub fn is_lone_value(&self) -> bool {
        self.line.cells.len() == 1 && self.header.line.cells.len() > 1
    }

    pub fn cell(&self, column: usize) -> Option<&Cell> {
        let place = self.header.places[column]?;
        self.line.cells.iter().find(|(at, _)| *at == place).map(|(_, cell)| cell)
    }

    /// An error about one cell. `what` completes the sentence, as in `row 3: end "…" is before the start`.
    pub fn fault(&self, column: usize, what: impl fmt::Display) -> Error {
        let value = self.cell(column).map(Cell::to_string).unwrap_or_default();
        let (row, name) = (self.number(), self.header.columns.names[column][0]);
        let detail = format!("row {row}: {name} {} {what}", quoted(&value));
        Fault::new(Code::InvalidCell, detail).row(row).field(name).value(&Text::from(&*value)).into()
    }

    pub fn missing(&self, column: usize) -> Error {
        let others = self.line.shown();
        let (row, name) = (self.number(), self.header.columns.names[column][0]);
        let detail = format!("row {row}: {name} is empty in {others}; fill it in, or remove the row");
        Fault::new(Code::EmptyCell, detail).row(row).field(name).into()
    }

    pub fn text(&self, column: usize) -> Result<Option<&str>> {
        match self.cell(column) {
            Some(Cell::Time(_) | Cell::Date(_)) => {
                Err(self.fault(column, "is a date; format the column as text and enter it again"))
            }
            Some(Cell::Text(text)) if FAILURES.contains(&&**text) => {
                Err(self.fault(column, "is a formula's error; mend the formula, or empty the cell"))
            }
            Some(Cell::Text(text)) => Ok(Some(if self.keeps_spaces { &text.0 } else { text })),
            None => Ok(None),
        }
    }

    pub fn id<T: FromStr<Err: fmt::Display>>(&self, column: usize) -> Result<Option<T>> {
        let Some(text) = self.text(column)? else { return Ok(None) };
        if text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
            let remedy = "format the column as text and enter it again";
            return Err(self.fault(column, format!("is a number that a spreadsheet has rounded; {remedy}")));
        }
        if text.contains(char::is_control) && !self.keeps_spaces {
            return Err(self.fault(column, "holds a control character; remove that, or the row"));
        }
        text.parse().map(Some).map_err(|error| self.fault(column, format!("cannot be used: {error}")))
    }
}
