//! A workbook of Excel 97 to 2003.
//!
//! `calamine` reads its values, all at once and with a copy of a shared string for each use, and does not tell their number
//! formats. So the records are first gone through for those formats and for the workbook's size. [MS-XLS] describes them.
//!
//! [MS-XLS]: https://learn.microsoft.com/en-us/openspecs/office_file_formats/ms-xls/

use std::{
    collections::HashMap,
    io::{Cursor, Read},
};

use calamine::{Data, DataRef, Dimensions, Range, Reader, Xls, XlsOptions};
use encoding_rs::{UTF_16LE, WINDOWS_1252};

use super::{
    formats::CellFormat,
    sheet::{Book, Cells, damaged},
};
use crate::sheets::{
    error::{Error, Result},
    limits::{XLS_CELLS, XLS_TEXT_BYTES, exceeded},
};

const FORMULA: u16 = 0x0006;
const END: u16 = 0x000a;
const CONTINUE: u16 = 0x003c;
const SHEET: u16 = 0x0085;
const NUMBERS: u16 = 0x00bd;
const STYLE: u16 = 0x00e0;
const SHARED_STRINGS: u16 = 0x00fc;
const SHARED_STRING_CELL: u16 = 0x00fd;
const NUMBER: u16 = 0x0203;
const SHORT_NUMBER: u16 = 0x027e;
const FORMAT: u16 = 0x041e;
const BEGIN: u16 = 0x0809;
/// The version in a `BEGIN` record since Excel 97.
const BIFF8: usize = 0x0600;

const REMEDY: &str = "save it as .xlsx or CSV";

pub struct XlsBook<'a> {
    book: Xls<Cursor<&'a [u8]>>,
    formats: Vec<CellFormat>,
    /// For each sheet, the place in `formats` of each number's format, by row and column.
    styles: Vec<HashMap<(u16, u16), u16>>,
    /// The sheet that is being read.
    values: Range<Data>,
}

impl<'a> XlsBook<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let (mut file, mut stream) = (cfb::CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?, Vec::new());
        let other_kind = || {
            Error::Invalid(format!("this has a password, or is no workbook of Excel 97 or later; {REMEDY} without one"))
        };
        file.open_stream("Workbook").map_err(|_| other_kind())?.read_to_end(&mut stream).map_err(damaged)?;
        if records(&stream, 0).next().is_none_or(|(kind, data)| kind != BEGIN || number(data, 0, 2) != BIFF8) {
            return Err(other_kind());
        }
        let (formats, styles) = (formats(&stream), styles_by_sheet(&stream)?);
        drop(stream);
        let mut options = XlsOptions::default();
        options.max_cells = XLS_CELLS;
        let book = Xls::new_with_options(Cursor::new(bytes), options).map_err(|error| match error {
            calamine::XlsError::CellLimitExceeded { .. } => exceeded("the workbook", XLS_CELLS, "cells", REMEDY),
            calamine::XlsError::Password => other_kind(),
            error => damaged(error),
        })?;
        Ok(Self { book, formats, styles, values: Range::empty() })
    }
}

impl Book for XlsBook<'_> {
    fn sheets(&self) -> Vec<calamine::Sheet> {
        self.book.sheets_metadata().to_vec()
    }

    fn cells(&mut self, sheet: &str) -> Result<Cells<'_>> {
        self.values = Range::empty();
        self.values = self.book.worksheet_range(sheet).map_err(damaged)?;
        let styles = self.book.sheet_names().iter().position(|name| name == sheet).and_then(|at| self.styles.get(at));
        let ((top, left), formats) = (self.values.start().unwrap_or_default(), &self.formats);
        Ok(Box::new(self.values.used_cells().filter_map(move |(row, column, value)| {
            let (row, column) = (top + row as u32, left + column as u32);
            let format = styles.and_then(|styles| formats.get(usize::from(*styles.get(&(row as u16, column as u16))?)));
            let value = match value {
                Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
                Data::Int(number) => DataRef::Int(*number),
                Data::Float(number) => DataRef::Float(*number),
                Data::Bool(flag) => DataRef::Bool(*flag),
                Data::DateTime(serial) => DataRef::DateTime(*serial),
                Data::Error(error) => DataRef::Error(error.clone()),
                Data::Empty => DataRef::Empty,
            };
            Some(Ok(((row, column), format.unwrap_or(&CellFormat::default()).cell(&value)?)))
        })))
    }

    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>> {
        self.book.merge_cells_by_sheet_name(sheet).map_err(damaged)
    }
}

/// A little-endian number of `bytes` bytes, or zero if the data is too short.
fn number(data: &[u8], at: usize, bytes: usize) -> usize {
    data.get(at..at + bytes).unwrap_or_default().iter().rfold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// The kind and data of each record from a `BEGIN` to its `END`. Those of a chart within a sheet are among them.
fn records(stream: &[u8], mut at: usize) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0;
    std::iter::from_fn(move || {
        let (kind, data) = (number(stream, at, 2) as u16, stream.get(at + 4..at + 4 + number(stream, at + 2, 2))?);
        at += 4 + data.len();
        depth += i32::from(kind == BEGIN) - i32::from(kind == END);
        (kind != END || depth > 0).then_some((kind, data))
    })
}

/// The number format of each style.
fn formats(stream: &[u8]) -> Vec<CellFormat> {
    let code = |data: &[u8]| {
        let encoding = if number(data, 4, 1) & 1 == 1 { UTF_16LE } else { WINDOWS_1252 };
        (number(data, 0, 2), encoding.decode_without_bom_handling(data.get(5..).unwrap_or_default()).0.into_owned())
    };
    let of_kind = |wanted| records(stream, 0).filter(move |(kind, _)| *kind == wanted).map(|(_, data)| data);
    let codes = HashMap::<_, _>::from_iter(of_kind(FORMAT).map(code));
    let format =
        |id: usize| codes.get(&id).map(String::as_str).or(ssfmt::format_code_from_id(id as u32)).map(CellFormat::parse);
    of_kind(STYLE).take(usize::from(u16::MAX)).map(|data| format(number(data, 2, 2)).unwrap_or_default()).collect()
}

/// Finds each number's style, and fails if reading the workbook would take too much memory.
fn styles_by_sheet(stream: &[u8]) -> Result<Vec<HashMap<(u16, u16), u16>>> {
    let (lengths, mut sheets, mut cells, mut text) = (shared_string_bytes(stream), Vec::new(), 0, 0);
    for (_, sheet) in records(stream, 0).filter(|(kind, _)| *kind == SHEET) {
        let mut styles = HashMap::new();
        for (kind, data) in records(stream, number(sheet, 0, 4)) {
            let word = |at| number(data, at, 2) as u16;
            let numbers = match kind {
                NUMBER | SHORT_NUMBER | FORMULA => 1,
                NUMBERS => data.len().saturating_sub(6) / 6,
                _ => 0,
            };
            styles.extend((0..numbers).map(|nth| ((word(0), word(2).wrapping_add(nth as u16)), word(4 + 6 * nth))));
            text += if kind == SHARED_STRING_CELL {
                lengths.get(number(data, 6, 4)).copied().unwrap_or_default()
            } else {
                0
            };
            // Other records are counted too, since any number of sheets may claim the same ones.
            cells += numbers.max(1);
            if cells > XLS_CELLS {
                return Err(exceeded("the workbook", XLS_CELLS, "cells", REMEDY));
            } else if text > XLS_TEXT_BYTES {
                return Err(exceeded("the workbook", XLS_TEXT_BYTES, "bytes of text", REMEDY));
            }
        }
        sheets.push(styles);
    }
    Ok(sheets)
}

/// How many bytes each shared string takes in the file. The strings go on from one record to the next, and where that
/// cuts one's characters, the next record first says again how wide they are.
fn shared_string_bytes(stream: &[u8]) -> Vec<usize> {
    let mut table = records(stream, 0).skip_while(|(kind, _)| *kind != SHARED_STRINGS);
    let mut rest = table.next().and_then(|(_, data)| data.get(8..)).unwrap_or_default();
    let mut more = table.map_while(|(kind, data)| (kind == CONTINUE).then_some(data));
    let next_string = || {
        if rest.is_empty() {
            rest = more.next()?;
        }
        let (mut characters, flags) = (number(rest, 0, 2), number(rest, 2, 1));
        let (runs_bytes, extra_bytes) = (if flags & 8 == 0 { 0 } else { 2 }, if flags & 4 == 0 { 0 } else { 4 });
        let mut after_text = 4 * number(rest, 3, runs_bytes) + number(rest, 3 + runs_bytes, extra_bytes);
        let (mut width, mut bytes) = (1 + (flags & 1), 0);
        rest = rest.get(3 + runs_bytes + extra_bytes..)?;
        loop {
            let here = characters.min(rest.len() / width);
            (rest, characters, bytes) = (&rest[here * width..], characters - here, bytes + here * width);
            if characters == 0 {
                break;
            }
            let (flags, text) = more.next()?.split_first()?;
            (width, rest) = (1 + usize::from(flags & 1), text);
        }
        while after_text > rest.len() {
            (after_text, rest) = (after_text - rest.len(), more.next()?);
        }
        rest = &rest[after_text..];
        Some(bytes)
    };
    std::iter::from_fn(next_string).collect()
}
