//! Reads the table of an xlsx workbook, a row at a time.

use std::{
    fmt::Display,
    io::{self, Cursor, Read},
};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};
use jiff::{ToSpan, civil::Date};
use zip::ZipArchive;

use super::{
    error::{Error, Result},
    table::{Cell, Columns, HEADER_WITHIN, Header, Line, Row, Upload},
};

/// Spreadsheets keep 15 significant digits, so a number this large may have been rounded. It is read in `E+` notation,
/// which `Row::id` refuses.
const EXACT_BELOW: f64 = 1e15;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

fn damaged(cause: impl Display) -> Error {
    Error::Invalid(format!("this is not an xlsx workbook that can be read ({cause}); save it again as .xlsx or CSV"))
}

/// Passes each data row to `take`, and returns the header. Exactly one visible sheet must have the required columns.
pub fn read(upload: &Upload, columns: &'static Columns, mut take: impl FnMut(Row<'_>) -> Result<()>) -> Result<Header> {
    check_size(upload)?;
    let mut book = Xlsx::new(Cursor::new(upload.bytes.as_slice())).map_err(damaged)?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut headers = Vec::new();
    for sheet in sheets {
        let top = lines(&mut book, &sheet.name)?.take(HEADER_WITHIN).collect::<Result<Vec<_>>>()?;
        headers.extend(columns.best_header(top.into_iter()).map(|best| (best, sheet.name)));
    }
    headers.sort_by_key(|((score, _), _)| std::cmp::Reverse(*score));
    if let [(_, one), ((score, _), other), ..] = headers.as_slice()
        && score.complete
    {
        let remedy = "put all rows on one sheet, or hide the other";
        return Err(Error::Invalid(format!("the sheets {one:?} and {other:?} both have the header; {remedy}")));
    }
    let (best, sheet) = headers.into_iter().next().unzip();
    let (header, sheet) = (Header::new(columns, best)?, sheet.unwrap_or_default());

    check_formulas(&mut book, &sheet, &header)?;
    let mut merged = Merged::new(book.merge_cells_by_sheet_name(&sheet).map_err(damaged)?, header.number());
    for line in lines(&mut book, &sheet)? {
        header.row(&merged.fill(line?))?.map(&mut take).transpose()?;
    }
    Ok(header)
}

/// Guards against zip bombs. An entry whose declared size is over the limit is refused at once. A declared size can be
/// false, so the other entries are decompressed, counted and discarded.
fn check_size(upload: &Upload) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(upload.bytes.as_slice())).map_err(damaged)?;
    let mut bytes_left = upload.limit.0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let size = match part.size() {
            stated if stated > bytes_left => stated,
            _ => io::copy(&mut part.take(bytes_left.saturating_add(1)), &mut io::sink()).map_err(damaged)?,
        };
        bytes_left = bytes_left.checked_sub(size).ok_or(Error::TooBig(upload.limit))?;
    }
    Ok(())
}

/// Refuses a formula that has no saved result, since its cell would be read as empty. Libraries that generate workbooks
/// often leave formulas uncalculated.
fn check_formulas(book: &mut Book<'_>, sheet: &str, header: &Header) -> Result<()> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    while let Some(found) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
        let (row, column) = (found.pos.0.saturating_add(1), found.pos.1 as usize);
        if found.formula.is_some() && found.value == DataRef::Empty && row > header.number() && header.reads(column) {
            let remedy = "open the workbook in a spreadsheet and save it, or enter the value as text";
            return Err(Error::Invalid(format!(
                "row {row}: the formula in column {} has no saved value; {remedy}",
                column + 1
            )));
        }
    }
    Ok(())
}

/// The parts of a cell's number format that affect how its value is read.
#[derive(Clone, Copy, Default)]
struct CellFormat {
    /// The width to which a number is padded with zeros. For example, the format `00000` shows the staff number 7 as
    /// 00007.
    digits: usize,
    /// Whether the format shows no time of day.
    without_clock: bool,
}

impl CellFormat {
    fn parse(code: &str) -> Self {
        // Only the part before `;` applies to positive numbers, and `_` only adds spacing.
        let first = code.split([';', '_']).next().unwrap_or_default();
        let digits = if first.bytes().all(|byte| byte == b'0') { first.len() } else { 0 };
        Self { digits, without_clock: !code.contains(['h', 'H']) }
    }
}

/// Streams the sheet's non-empty rows.
fn lines(book: &mut Book<'_>, sheet: &str) -> Result<impl Iterator<Item = Result<Line>>> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let codes = reader.styles().iter().map(|style| style.number_format.as_ref().map(|format| &*format.format_code));
    let formats: Vec<CellFormat> = codes.map(|code| code.map(CellFormat::parse).unwrap_or_default()).collect();
    // The reader fails if it is asked again after its last cell.
    let mut cells = std::iter::from_fn(move || reader.next_cell_with_style_id().transpose()).fuse();
    let mut line: Option<Line> = None;
    Ok(std::iter::from_fn(move || {
        loop {
            let (found, style) = match cells.next() {
                Some(Ok(found)) => found,
                Some(Err(error)) => return Some(Err(damaged(error))),
                None => return line.take().map(Ok),
            };
            let Some(cell) = cell(found.get_value(), formats.get(style).copied().unwrap_or_default()) else { continue };
            let (row, column) = found.get_position();
            let number = row.saturating_add(1);
            let done = line.take_if(|line| line.number != number);
            line.get_or_insert(Line { number, cells: Vec::new() }).cells.push((column as usize, cell));
            if done.is_some() {
                return done.map(Ok);
            }
        }
    }))
}

fn cell(value: &DataRef<'_>, CellFormat { digits, without_clock }: CellFormat) -> Option<Cell> {
    match value {
        DataRef::Empty => None,
        DataRef::SharedString(text) => Cell::text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::text(text),
        DataRef::Float(number) if number.abs() >= EXACT_BELOW => Cell::text(&format!("{number:E}").replace('E', "E+")),
        DataRef::Float(number) => Cell::text(&format!("{number:0digits$}")),
        DataRef::Int(number) => Cell::text(&format!("{number:0digits$}")),
        DataRef::Bool(flag) => Cell::text(if *flag { "TRUE" } else { "FALSE" }),
        DataRef::Error(error) => Cell::text(&error.to_string()),
        DataRef::DateTime(serial) => {
            let (year, month, day, hour, minute, second, ms) = serial.to_ymd_hms_milli();
            let clock = [(hour, 3_600_000), (minute, 60_000), (second, 1000)].map(|(count, ms)| i64::from(count) * ms);
            let since_midnight = (clock.iter().sum::<i64>() + i64::from(ms)).milliseconds();
            let time = Date::new(year as i16, month as i8, day as i8)
                .and_then(|date| date.at(0, 0, 0, 0).checked_add(since_midnight));
            match time {
                Ok(time) if without_clock && since_midnight.is_zero() => Some(Cell::Date(time.date())),
                Ok(time) => Some(Cell::Time(time)),
                Err(_) => Cell::text(&serial.as_f64().to_string()),
            }
        }
    }
}

/// Fills in vertically merged cells below the header. The file stores the value only in the first row of a merged
/// region, but it applies to every row.
struct Merged {
    /// The regions not yet reached, in reverse order so that the next can be popped.
    ahead: Vec<Dimensions>,
    /// The regions that cover the current row, as `(last row number, (column, value))`.
    running: Vec<(u32, (usize, Cell))>,
}

impl Merged {
    fn new(mut ahead: Vec<Dimensions>, header: u32) -> Self {
        ahead.retain(|region| region.start.0 >= header && region.end.0 > region.start.0);
        ahead.sort_by_key(|region| std::cmp::Reverse(region.start));
        Self { ahead, running: Vec::new() }
    }

    fn fill(&mut self, mut line: Line) -> Line {
        self.running.retain(|(last, _)| *last >= line.number);
        let carried = self.running.len();
        while let Some(region) = self.ahead.pop_if(|region| region.start.0 < line.number) {
            let first = line.cells.iter().find(|(column, _)| (line.number - 1, *column as u32) == region.start);
            self.running.extend(first.map(|first| (region.end.0.saturating_add(1), first.clone())));
        }
        line.cells.extend(self.running[..carried].iter().map(|(_, cell)| cell.clone()));
        line
    }
}
