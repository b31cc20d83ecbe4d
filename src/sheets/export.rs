//! Writes rows to a CSV or xlsx file, holding one row in memory at a time.

use std::{
    fs::File,
    io::{self, Seek, Write},
    path::Path,
};

use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde_json::Value;

use super::formula::guard;

/// Excel's limit on the rows of one sheet. A longer table continues on a new sheet.
const SHEET_ROWS: u32 = 1 << 20;

/// The name and columns of an exported table.
pub struct Sheet {
    pub name: &'static str,
    /// The JSON fields to export from each row. `field.key` selects a value from a nested object, or zero if the key
    /// is missing.
    pub columns: Vec<String>,
}

pub struct Export {
    sheet: Sheet,
    file: File,
    writer: Writer,
}

enum Writer {
    Csv(Box<csv::Writer<File>>),
    /// The workbook, and the index of the next row to write in its last sheet.
    Xlsx(Box<Workbook>, u32),
}

enum Cell {
    Empty,
    Number(f64),
    Text(String),
}

impl Export {
    /// Starts a CSV export in an unnamed temporary file in `folder`. The file is deleted when it is closed.
    pub fn csv(sheet: Sheet, folder: &Path) -> io::Result<Self> {
        let mut file = tempfile::tempfile_in(folder)?;
        // Without a byte-order mark, Excel reads the file in the system's code page and not as UTF-8.
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(file.try_clone()?);
        writer.write_record(sheet.columns.iter().map(|column| guard(column)))?;
        Ok(Self { sheet, file, writer: Writer::Csv(Box::new(writer)) })
    }

    pub fn xlsx(sheet: Sheet, folder: &Path) -> io::Result<Self> {
        let mut book = Workbook::new();
        book.set_tempdir(folder).and_then(|book| add_sheet(book, &sheet)).map_err(io::Error::other)?;
        Ok(Self { sheet, file: tempfile::tempfile_in(folder)?, writer: Writer::Xlsx(Box::new(book), 1) })
    }

    pub fn push(&mut self, row: &Value) -> io::Result<()> {
        let cells = self.sheet.columns.iter().map(|column| match column.split_once('.') {
            Some((field, key)) => row[field].get(key).map_or(Cell::Number(0.0), cell),
            None => cell(&row[column]),
        });
        match &mut self.writer {
            Writer::Csv(writer) => Ok(writer.write_record(cells.map(Cell::into_field))?),
            Writer::Xlsx(book, next) => add_row(book, next, &self.sheet, cells).map_err(io::Error::other),
        }
    }

    /// Completes the export and returns the file, rewound to its start.
    pub fn finish(mut self) -> io::Result<File> {
        match self.writer {
            Writer::Csv(mut writer) => writer.flush()?,
            Writer::Xlsx(mut book, _) => book.save_to_writer(&mut self.file).map_err(io::Error::other)?,
        }
        self.file.rewind()?;
        Ok(self.file)
    }
}

fn cell(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::Empty,
        Value::Number(number) => number.as_f64().map_or(Cell::Empty, Cell::Number),
        Value::String(text) => Cell::Text(text.clone()),
        Value::Array(words) => Cell::Text(words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")),
        Value::Bool(_) | Value::Object(_) => Cell::Text(value.to_string()),
    }
}

impl Cell {
    fn into_field(self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => guard(&text),
        }
    }
}

fn add_sheet(book: &mut Workbook, sheet: &Sheet) -> Result<(), XlsxError> {
    let number = book.worksheets().len() + 1;
    let page = book.add_worksheet_with_constant_memory()?;
    page.set_name(if number == 1 { sheet.name.to_owned() } else { format!("{} {number}", sheet.name) })?;
    page.set_freeze_panes(1, 0)?;
    for (column, name) in (0..).zip(&sheet.columns) {
        page.set_column_width(column, if name.ends_with("_at") { 25 } else { name.len().clamp(12, 40) as u16 + 2 })?;
        page.write_string_with_format(0, column, name, &Format::new().set_bold())?;
    }
    Ok(())
}

/// Appends a row. Unlike in CSV, text needs no escaping, because xlsx never evaluates a string cell as a formula.
fn add_row(
    book: &mut Workbook,
    next: &mut u32,
    sheet: &Sheet,
    cells: impl Iterator<Item = Cell>,
) -> Result<(), XlsxError> {
    if *next == SHEET_ROWS {
        add_sheet(book, sheet)?;
        *next = 1;
    }
    let last = book.worksheets().len() - 1;
    let page = book.worksheet_from_index(last)?;
    for (column, cell) in (0..).zip(cells) {
        match cell {
            Cell::Empty => {}
            Cell::Number(number) => _ = page.write_number(*next, column, number)?,
            Cell::Text(text) => _ = page.write_string(*next, column, text)?,
        }
    }
    *next += 1;
    Ok(())
}
