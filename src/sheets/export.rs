//! Writes tables to a CSV, xlsx or JSON file, holding one row in memory at a time.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::Path,
};

use jiff::civil::{DateTime, date};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde_json::Value;

use super::{
    formula::guard,
    presentation::{Presentation, Shown, holds_times},
    times::clock_offset,
};

/// Excel's limit on the rows of one sheet. A longer table continues on a new sheet.
const SHEET_ROWS: u32 = 1 << 20;
/// A spreadsheet's time is the number of days since this.
const SHEET_EPOCH: DateTime = date(1899, 12, 30).at(0, 0, 0, 0);

/// The name and columns of an exported table.
#[derive(Default)]
pub struct Sheet {
    pub name: &'static str,
    /// The JSON fields to export from each row. `field.key` selects a value from a nested object.
    pub columns: Vec<String>,
    /// Whether it has exactly one row, which in JSON is not put in a list.
    pub is_single: bool,
}

/// An unnamed temporary file, which is deleted when it is closed. Call [`Self::begin`] before each table's rows.
pub struct Export {
    sheet: Sheet,
    /// How many of the table's rows have been written.
    rows: u64,
    presentation: Presentation,
    file: File,
    writer: Writer,
}

enum Writer {
    Csv(Box<csv::Writer<File>>),
    Xlsx(Box<Workbook>),
    /// With what ends the table that is being written.
    Json(BufWriter<File>, Option<&'static str>),
}

impl Export {
    /// It takes one table.
    pub fn csv(folder: &Path, presentation: Presentation) -> io::Result<Self> {
        let mut file = tempfile::tempfile_in(folder)?;
        // Without a byte-order mark, Excel reads the file in the system's code page and not as UTF-8.
        file.write_all("\u{feff}".as_bytes())?;
        let writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(file.try_clone()?);
        Ok(Self::of(file, Writer::Csv(Box::new(writer)), presentation))
    }

    pub fn xlsx(folder: &Path, presentation: Presentation) -> io::Result<Self> {
        let mut book = Workbook::new();
        book.set_tempdir(folder).map_err(io::Error::other)?;
        Ok(Self::of(tempfile::tempfile_in(folder)?, Writer::Xlsx(Box::new(book)), presentation))
    }

    /// An object with a field for each table. Its rows are as the API gives them.
    pub fn json(folder: &Path, presentation: Presentation) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder)?;
        Ok(Self::of(file.try_clone()?, Writer::Json(BufWriter::new(file), None), presentation))
    }

    fn of(file: File, writer: Writer, presentation: Presentation) -> Self {
        Self { sheet: Sheet::default(), rows: 0, presentation, file, writer }
    }

    pub fn begin(&mut self, sheet: Sheet) -> io::Result<()> {
        (self.sheet, self.rows) = (sheet, 0);
        let Self { sheet, presentation, .. } = self;
        match &mut self.writer {
            Writer::Csv(writer) => {
                Ok(writer.write_record(sheet.columns.iter().map(|it| guard(&presentation.header(it))))?)
            }
            Writer::Xlsx(book) => add_sheet(book, sheet.name, sheet, presentation).map_err(io::Error::other),
            Writer::Json(writer, end) => {
                let (opening, closing) = if sheet.is_single { ("", "") } else { ("[", "]") };
                let before = end.replace(closing).map_or("{".into(), |end| format!("{end},"));
                write!(writer, "{before}{:?}:{opening}", sheet.name)
            }
        }
    }

    pub fn push(&mut self, row: &Value) -> io::Result<()> {
        let Self { sheet, presentation, rows, .. } = self;
        let cells = sheet.columns.iter().map(|column| presentation.show(row, column));
        match &mut self.writer {
            Writer::Csv(writer) => writer.write_record(cells.map(csv_field))?,
            Writer::Xlsx(book) => {
                let (full_sheets, above) =
                    (*rows / u64::from(SHEET_ROWS - 1), (*rows % u64::from(SHEET_ROWS - 1)) as u32);
                if full_sheets > 0 && above == 0 {
                    let name = format!("{} {}", sheet.name, full_sheets + 1);
                    add_sheet(book, &name, sheet, presentation).map_err(io::Error::other)?;
                }
                add_row(book, above + 1, cells).map_err(io::Error::other)?;
            }
            Writer::Json(writer, _) => write!(writer, "{}{row}", if *rows > 0 { "," } else { "" })?,
        }
        *rows += 1;
        Ok(())
    }

    /// Completes the export and returns the file, rewound to its start.
    pub fn finish(mut self) -> io::Result<File> {
        match self.writer {
            Writer::Csv(mut writer) => writer.flush()?,
            Writer::Xlsx(mut book) => book.save_to_writer(&mut self.file).map_err(io::Error::other)?,
            Writer::Json(mut writer, end) => {
                write!(writer, "{}}}", end.unwrap_or("{")).and_then(|()| writer.flush())?
            }
        }
        self.file.rewind()?;
        Ok(self.file)
    }
}

fn csv_field(cell: Shown) -> String {
    match cell {
        Shown::Empty => String::new(),
        Shown::Number(number) => number.to_string(),
        Shown::Text(text) => guard(&text),
        Shown::Time(time) => format!("{:.3}", time.timestamp().display_with_offset(time.offset())),
        Shown::Date(date) => date.to_string(),
    }
}

fn add_sheet(book: &mut Workbook, name: &str, sheet: &Sheet, presentation: &Presentation) -> Result<(), XlsxError> {
    let page = book.add_worksheet_with_constant_memory()?;
    page.set_name(name)?.set_freeze_panes(1, 0)?;
    for (column, name) in (0..).zip(&sheet.columns) {
        page.set_column_width(column, if holds_times(name) { 26 } else { name.len().clamp(12, 40) as u16 + 2 })?;
        page.write_string_with_format(0, column, presentation.header(name), &Format::new().set_bold())?;
    }
    Ok(())
}

/// Writes a row to the last sheet. Unlike in CSV, text needs no escaping, because xlsx never evaluates a string cell as a
/// formula.
fn add_row(book: &mut Workbook, row: u32, cells: impl Iterator<Item = Shown>) -> Result<(), XlsxError> {
    let last = book.worksheets().len() - 1;
    let page = book.worksheet_from_index(last)?;
    let days = |time: DateTime| time.duration_since(SHEET_EPOCH).as_secs_f64() / 86_400.0;
    let shown_as = |code: &str| Format::new().set_num_format(code);
    for (column, cell) in (0..).zip(cells) {
        match cell {
            Shown::Empty => continue,
            Shown::Number(number) => page.write_number(row, column, number)?,
            Shown::Text(text) => page.write_string(row, column, text)?,
            // A spreadsheet's time has no zone, so the offset is a part of its format.
            Shown::Time(time) => {
                let format = shown_as(&format!("yyyy-mm-dd hh:mm:ss \"{}\"", clock_offset(time.offset())));
                page.write_number_with_format(row, column, days(time.datetime()), &format)?
            }
            Shown::Date(date) => {
                page.write_number_with_format(row, column, days(date.into()), &shown_as("yyyy-mm-dd"))?
            }
        };
    }
    Ok(())
}
