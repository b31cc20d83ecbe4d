//! Finds the sheet that has the table, and reads its rows.

use std::fmt::Display;

use calamine::{Dimensions, SheetType, SheetVisible};

use crate::sheets::{
    cells::{Cell, Line},
    columns::Columns,
    error::{Error, Result},
    limits::{COLUMNS, ROW_BYTES},
    table::{Header, Layout, Row},
};

/// The cells of a sheet that are not empty, row by row, each with its row and column from 0.
pub type Cells<'a> = Box<dyn Iterator<Item = Result<((u32, u32), Cell)>> + 'a>;

/// A workbook of either format.
pub trait Book {
    fn sheets(&self) -> Vec<calamine::Sheet>;
    fn cells(&mut self, sheet: &str) -> Result<Cells<'_>>;
    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>>;

    /// Refuses what would be misread below the header.
    fn check(&mut self, _sheet: &str, _header: &Header<'_>) -> Result<()> {
        Ok(())
    }
}

pub fn damaged(cause: impl Display) -> Error {
    Error::Invalid(format!("this is not a workbook that can be read ({cause}); save it again as .xlsx or CSV"))
}

/// Passes each data row to `take`. Exactly one visible sheet must have the required columns.
pub fn read(book: &mut dyn Book, columns: &Columns, take: &mut dyn FnMut(Row<'_>) -> Result<()>) -> Result<Layout> {
    let mut headers = Vec::new();
    for sheet in
        book.sheets().into_iter().filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible)
    {
        headers.extend(columns.best_header(lines(book.cells(&sheet.name)?))?.map(|best| (best, sheet.name)));
        headers.sort_by_key(|((score, _), _)| std::cmp::Reverse(*score));
        headers.truncate(2);
    }
    // A single unsure name, such as `Email` on a sheet of notes, does not make a second table.
    if let [((best, _), one), ((score, _), other)] = headers.as_slice()
        && score.complete
        && (score.is_clear() || !best.is_clear())
    {
        let remedy = "put all rows on one sheet, or hide the other";
        return Err(Error::Invalid(format!("the sheets {one:?} and {other:?} both have the header; {remedy}")));
    }
    let (best, sheet) = headers.into_iter().next().unzip();
    let (header, sheet) = (Header::new(columns, best)?, sheet.unwrap_or_default());

    book.check(&sheet, &header)?;
    let mut merged = Merged::new(book.merged(&sheet)?, header.number());
    for line in lines(book.cells(&sheet)?) {
        header.row(&merged.fill(line?))?.map(&mut *take).transpose()?;
    }
    Ok(header.layout())
}

/// Gathers cells into rows. It stops gathering a row as soon as that is past a limit.
fn lines(cells: Cells<'_>) -> impl Iterator<Item = Result<Line>> {
    let mut cells = cells.peekable();
    std::iter::from_fn(move || {
        let ((row, column), cell) = match cells.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error)),
        };
        let (mut line, mut bytes) = (Line { number: row.saturating_add(1), cells: vec![(column as usize, cell)] }, 0);
        while bytes <= ROW_BYTES
            && line.cells.len() <= COLUMNS
            && let Some(Ok(((_, column), cell))) =
                cells.next_if(|next| next.as_ref().is_ok_and(|((at, _), _)| *at == row))
        {
            bytes += if let Cell::Text(text) = &cell { text.0.len() } else { 0 };
            line.cells.push((column as usize, cell));
        }
        // A row that an error cuts short must not be taken for whole.
        let error = cells.next_if(Result::is_err).and_then(Result::err);
        Some(error.map_or_else(|| line.check_size(), Err).map(|()| line))
    })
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
