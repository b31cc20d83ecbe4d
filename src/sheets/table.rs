//! Reads the rows below a table's header by field.

use std::{collections::BTreeMap, fmt, str::FromStr};

use bytesize::ByteSize;
use encoding_rs::Encoding;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    cells::{Cell, Line},
    columns::{ColumnChoices, Columns, HeaderScore, plain},
    error::{Error, Result, quoted},
};
use crate::{
    directory::Text,
    fault::{Code, Fault},
    history::{Warning, WarningCode, Warnings},
};

/// What spreadsheets show, and save, for a formula that failed.
const FAILURES: [&str; 8] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"];
/// What a row of totals is labelled with, as [`plain`] gives it.
const TOTALS: &str = "total totals grandtotal subtotal totalgeneral totalgénéral totale totaal summe gesamt gesamtsumme \
    gesamtergebnis zwischensumme headcount 共计 总人数 \
    итого 合计 总计 小计 合計 總計 総計 小計 합계";
/// How many of a header's names an answer repeats.
const HEADERS_SHOWN: usize = 256;

pub struct Upload {
    pub bytes: Vec<u8>,
    /// The encoding of a text file. A byte-order mark in the file overrides it.
    pub encoding: &'static Encoding,
    /// The most that a workbook may unpack to.
    pub limit: ByteSize,
    pub columns: ColumnChoices,
}

#[derive(Debug)]
pub struct Import<T> {
    pub content: T,
    pub rows: usize,
    pub layout: Layout,
    pub warnings: Warnings,
}

/// How a file's header was read.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Layout {
    /// The header of the column that each field was read from.
    #[schema(value_type = BTreeMap<String, String>)]
    columns: BTreeMap<&'static str, String>,
    /// The columns that were not read, if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_columns: Vec<String>,
    /// All of them, in the file's order.
    headers: Vec<String>,
}

impl Layout {
    /// Tells a client what it needs to offer another choice of columns.
    pub fn added_to(&self, fault: Fault) -> Fault {
        fault.headers(self.headers.clone()).columns(self.columns.clone())
    }
}

pub struct Header<'a> {
    columns: &'a Columns,
    line: Line,
    /// For each field, its column's position in the file, if it is there.
    places: Vec<Option<usize>>,
}

impl<'a> Header<'a> {
    pub fn new(columns: &'a Columns, best: Option<(HeaderScore, Line)>) -> Result<Self> {
        let (_, line) = best.ok_or_else(|| columns.empty_file())?;
        match columns.places(&line) {
            Ok(places) => Ok(Self { columns, line, places }),
            Err(fault) => {
                Err(Self { columns, places: columns.recognised(&line), line }.layout().added_to(fault).into())
            }
        }
    }

    pub fn number(&self) -> u32 {
        self.line.number
    }

    pub fn layout(&self) -> Layout {
        let headers =
            || self.line.cells.iter().map(|(place, cell)| (*place, Text::from(&*cell.to_string()).to_string()));
        let header_at = |place: &Option<usize>| headers().find(|(at, _)| Some(*at) == *place).map(|(_, header)| header);
        let fields = self.columns.fields.all.iter().zip(&self.places);
        Layout {
            columns: fields.filter_map(|(field, place)| Some((field.name, header_at(place)?))).collect(),
            ignored_columns: headers()
                .filter(|(place, _)| !self.reads(*place))
                .map(|(_, it)| it)
                .take(HEADERS_SHOWN)
                .collect(),
            headers: headers().map(|(_, header)| header).take(HEADERS_SHOWN).collect(),
        }
    }

    pub fn reads(&self, place: usize) -> bool {
        self.places.contains(&Some(place))
    }

    /// Returns the line as a data row. It is `None` if the line is empty, is not below the header, or repeats the
    /// header, as happens in concatenated files. A second header with different columns is an error.
    pub fn row<'b>(&'b self, line: &'b Line) -> Result<Option<Row<'b>>> {
        if line.number <= self.number() || line.cells.is_empty() || line.cells == self.line.cells {
            return Ok(None);
        }
        let row = Row { header: self, line, keeps_spaces: false };
        let score = if self.columns.may_be_header(line) { self.columns.score(line) } else { HeaderScore::default() };
        let names = |line: &Line| Vec::from_iter(line.cells.iter().map(|(_, cell)| plain(&cell.to_string())));
        // Someone may well have the id `user`.
        if !score.complete || score.columns == 1 && names(line) != names(&self.line) {
            return Ok(Some(row));
        }
        if self.columns.recognised(line) == self.places {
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

/// A data row. The `field` argument of its methods is an index into the import's fields, not a position in the file.
pub struct Row<'a> {
    header: &'a Header<'a>,
    line: &'a Line,
    /// Set for a row of Rollcall's own export, where `ann ` is another user than `ann`.
    pub keeps_spaces: bool,
}

fn is_total_label(text: &str) -> bool {
    let label = plain(text);
    TOTALS.split_whitespace().any(|total| total == label)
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

    pub fn has_column(&self, field: usize) -> bool {
        self.header.places[field].is_some()
    }

    pub fn number(&self) -> u32 {
        self.line.number
    }

    /// Whether the row has a single value although the header has several columns.
    pub fn is_lone_value(&self) -> bool {
        self.line.cells.len() == 1 && self.header.line.cells.len() > 1
    }

    pub fn cell(&self, field: usize) -> Option<&Cell> {
        let place = self.header.places[field]?;
        self.line.cells.iter().find(|(at, _)| *at == place).map(|(_, cell)| cell)
    }

    /// An error about one cell. `what` completes the sentence, as in `row 3: end "…" is before the start`.
    pub fn fault(&self, field: usize, what: impl fmt::Display) -> Error {
        self.fault_of_kind(Code::InvalidCell, field, what)
    }

    pub fn fault_of_kind(&self, code: Code, field: usize, what: impl fmt::Display) -> Error {
        let value = self.cell(field).map(Cell::to_string).unwrap_or_default();
        let (row, name) = (self.number(), self.header.columns.fields.all[field].name);
        let fault = Fault::new(code, format!("row {row}: {name} {} {what}", quoted(&value)));
        self.header.layout().added_to(fault.row(row).field(name).value(&Text::from(&*value))).into()
    }

    /// If the row begins with a label such as `Total` or `Support total` and has only numbers besides, the warning that it is left out.
    pub fn as_total(&self) -> Option<Warning> {
        let is_figure =
            |cell: &Cell| !matches!(cell, Cell::Text(text) if !text.starts_with(|c: char| c.is_ascii_digit()));
        let [(_, Cell::Text(label)), rest @ ..] = self.line.cells.as_slice() else { return None };
        let ends = [label.split(' ').next(), label.rsplit(' ').next()];
        let is_total = is_total_label(label) || !rest.is_empty() && ends.into_iter().flatten().any(is_total_label);
        (is_total && rest.iter().all(|(_, cell)| is_figure(cell))).then(|| {
            Warning::new(
                self.number(),
                WarningCode::TotalRow,
                format!("{} is a total, and was left out", self.line.shown()),
            )
        })
    }

    /// The id of a user, which must be there.
    pub fn user<T: FromStr<Err: fmt::Display>>(&self, field: usize) -> Result<T> {
        if !self.keeps_spaces && self.text(field)?.is_some_and(is_total_label) {
            return Err(self.fault(field, "looks like the label of a total; remove the row"));
        }
        self.id(field)?.ok_or_else(|| self.missing(field))
    }

    pub fn missing(&self, field: usize) -> Error {
        let others = self.line.shown();
        let (row, name) = (self.number(), self.header.columns.fields.all[field].name);
        let detail = format!("row {row}: {name} is empty in {others}; fill it in, or remove the row");
        self.header.layout().added_to(Fault::new(Code::EmptyCell, detail).row(row).field(name)).into()
    }

    pub fn text(&self, field: usize) -> Result<Option<&str>> {
        match self.cell(field) {
            Some(Cell::Time(..) | Cell::Date(_) | Cell::Clock(_)) => {
                Err(self.fault(field, "is a date; format the column as text and enter it again"))
            }
            Some(Cell::Text(text)) if FAILURES.contains(&&**text) => {
                Err(self.fault(field, "is a formula's error; mend the formula, or empty the cell"))
            }
            Some(Cell::Text(text)) => Ok(Some(if self.keeps_spaces { &text.0 } else { text })),
            None => Ok(None),
        }
    }

    pub fn id<T: FromStr<Err: fmt::Display>>(&self, field: usize) -> Result<Option<T>> {
        let Some(text) = self.text(field)? else { return Ok(None) };
        if text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
            let remedy = "format the column as text and enter it again";
            return Err(self.fault(field, format!("is a number that a spreadsheet has rounded; {remedy}")));
        }
        if text.contains(char::is_control) && !self.keeps_spaces {
            return Err(self.fault(field, "holds a control character; remove that, or the row"));
        }
        text.parse().map(Some).map_err(|error| self.fault(field, format!("cannot be used: {error}")))
    }
}
