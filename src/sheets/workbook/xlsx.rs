//! An xlsx workbook. Its sheets are streamed, but its shared strings and styles are held in memory.

use std::io::{self, Cursor, Read, Write};

use bytesize::ByteSize;
use calamine::{DataRef, Dimensions, Reader, Xlsx};
use zip::ZipArchive;

use super::{
    formats::CellFormat,
    sheet::{Book, Cells, damaged},
};
use crate::sheets::{
    error::{Error, Result},
    limits::exceeded,
    table::{Header, Upload},
};

/// The parts that are held in memory may take this much, and twice the file's size.
const HELD_BYTES: u64 = 32 << 20;
/// About what each XML tag of those parts takes in memory. A shared string has four, and a style one or more.
const STRING_TAG_BYTES: u64 = 12;
const OTHER_TAG_BYTES: u64 = 256;
/// The most text between two XML tags: a full cell whose every character is escaped.
const LONGEST_TEXT: u64 = 512 << 10;

pub struct XlsxBook<'a> {
    book: Xlsx<Cursor<&'a [u8]>>,
    limit: ByteSize,
    /// A shared string counts each time that it is used, so that a small file cannot make endless work.
    text_read: u64,
}

impl<'a> XlsxBook<'a> {
    pub fn open(upload: &'a Upload) -> Result<Self> {
        check_size(upload)?;
        let book = Xlsx::new(Cursor::new(upload.bytes.as_slice())).map_err(damaged)?;
        Ok(Self { book, limit: upload.limit, text_read: 0 })
    }
}

impl Book for XlsxBook<'_> {
    fn sheets(&self) -> Vec<calamine::Sheet> {
        self.book.sheets_metadata().to_vec()
    }

    fn cells(&mut self, sheet: &str) -> Result<Cells<'_>> {
        let Self { book, limit, text_read } = self;
        let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
        let codes = reader.styles().iter().map(|style| style.number_format.as_ref().map(|format| &*format.format_code));
        let formats = Vec::from_iter(codes.map(|code| code.map(CellFormat::parse).unwrap_or_default()));
        // The reader fails if it is asked again after its last cell.
        let found = std::iter::from_fn(move || reader.next_cell_with_style_id().transpose()).fuse();
        Ok(Box::new(found.filter_map(move |found| {
            let (found, style) = match found {
                Ok(found) => found,
                Err(error) => return Some(Err(damaged(error))),
            };
            *text_read += if let DataRef::SharedString(text) = found.get_value() { text.len() as u64 } else { 0 };
            if *text_read > limit.0 {
                return Some(Err(Error::TooBig(*limit)));
            }
            let cell = formats.get(style).unwrap_or(&CellFormat::default()).cell(found.get_value())?;
            Some(Ok((found.get_position(), cell)))
        })))
    }

    fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>> {
        self.book.merge_cells_by_sheet_name(sheet).map_err(damaged)
    }

    /// Refuses a formula that has no saved result, since its cell would be read as empty. Libraries that generate
    /// workbooks often leave formulas uncalculated.
    fn check(&mut self, sheet: &str, header: &Header<'_>) -> Result<()> {
        let mut reader = self.book.worksheet_cells_reader(sheet).map_err(damaged)?;
        while let Some(found) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = (found.pos.0.saturating_add(1), found.pos.1 as usize);
            if found.formula.is_some() && found.value == DataRef::Empty && row > header.number() && header.reads(column)
            {
                let remedy = "open the workbook in a spreadsheet and save it, or enter the value as text";
                let column = column + 1;
                return Err(Error::Invalid(format!(
                    "row {row}: the formula in column {column} has no saved value; {remedy}"
                )));
            }
        }
        Ok(())
    }
}

/// Guards against zip bombs. An entry whose declared size is over the limit is refused at once. A declared size can be
/// false, so the other entries are decompressed, measured and discarded.
fn check_size(upload: &Upload) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(upload.bytes.as_slice())).map_err(damaged)?;
    let (mut bytes_left, mut held, most_held) = (upload.limit.0, 0, HELD_BYTES + 2 * upload.bytes.len() as u64);
    for index in 0..archive.len() {
        let (part, mut xml) = (archive.by_index(index).map_err(damaged)?, XmlSize::default());
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let size = match part.size() {
            stated if stated > bytes_left => stated,
            _ => io::copy(&mut part.take(bytes_left.saturating_add(1)), &mut xml).map_err(damaged)?,
        };
        bytes_left = bytes_left.checked_sub(size).ok_or(Error::TooBig(upload.limit))?;
        held += match name.rsplit(['/', '\\']).next().unwrap_or_default() {
            "sharedstrings.xml" => size.max(xml.tags * STRING_TAG_BYTES),
            "styles.xml" | "workbook.xml" | "workbook.xml.rels" => size.max(xml.tags * OTHER_TAG_BYTES),
            _ => 0,
        };
        if held > most_held {
            return Err(exceeded(
                "the workbook",
                most_held as usize,
                "bytes of shared text and styles",
                "save it as CSV",
            ));
        }
        if name.ends_with(".xml") && xml.longest_text > LONGEST_TEXT {
            return Err(exceeded(
                "the workbook",
                LONGEST_TEXT as usize,
                "bytes in one cell",
                "shorten that, or save it as CSV",
            ));
        }
    }
    Ok(())
}

/// Measures XML that is written to it.
#[derive(Default)]
struct XmlSize {
    tags: u64,
    text: u64,
    longest_text: u64,
}

impl Write for XmlSize {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Only a text that fills whole buffers can be too long, so the others need not be measured exactly.
        let tags = bytes.iter().filter(|byte| **byte == b'<').count() as u64;
        self.text = if tags == 0 { self.text + bytes.len() as u64 } else { 0 };
        (self.tags, self.longest_text) = (self.tags + tags, self.longest_text.max(self.text));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
