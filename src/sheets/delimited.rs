//! Reads text whose fields are separated by commas, semicolons or tabs.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::{
    cells::{Cell, Line},
    columns::Columns,
    error::{Error, Result, quoted},
    formula::unguard,
    limits::{ROW_BYTES, exceeded},
    table::{Header, Layout, Row, Upload},
};
use crate::fault::{Code, Fault};

const SEPARATORS: [char; 3] = [',', ';', '\t'];
const READ_AHEAD: usize = 8 << 10;
const BREAKS: [char; 2] = ['\r', '\n'];

pub fn read(upload: &Upload, columns: &Columns, take: &mut dyn FnMut(Row<'_>) -> Result<()>) -> Result<Layout> {
    let (text, encoding, undecodable) = upload.encoding.decode(&upload.bytes);
    if undecodable {
        let (before, after) = text.split_once('\u{fffd}').unwrap_or_default();
        let line = [before.rsplit(BREAKS).next(), after.split(BREAKS).next()].map(Option::unwrap_or_default);
        let row = breaks(before) + 1;
        let detail = format!(
            "row {row}: {} is not {} text; save the file as CSV UTF-8, or name its encoding, such as gb18030 or \
             windows-1252, with --encoding or the content type's charset",
            quoted(&line.join("\u{fffd}")),
            encoding.name(),
        );
        return Err(Fault::new(Code::WrongEncoding, detail).row(row).into());
    }

    // Detect the separator: try each, and keep the one that gives the best header row.
    let header_under = |separator| {
        let lines = records(&text, separator).map_while(Result::ok).map(|record| record.line());
        let best = columns.best_header(lines.filter(|line| !line.cells.is_empty()).map(Ok));
        best.ok().flatten().map(|best| (best, separator))
    };
    // Where none gives a header, the one that gives the most columns makes the clearest message.
    let best = SEPARATORS.into_iter().rev().filter_map(header_under);
    let best = best.max_by_key(|((score, line), _)| (*score, if score.columns == 0 { line.cells.len() } else { 0 }));
    let separator = best.as_ref().map_or(',', |(_, separator)| *separator);
    if best.is_none() {
        records(&text, separator).try_for_each(|record| record.map(drop))?;
    }
    let header = Header::new(columns, best.map(|(best, _)| best))?;

    let mut width = 0;
    for record in records(&text, separator) {
        let record = record?;
        if record.number >= header.number() {
            width = if record.number == header.number() { record.fields.len() } else { width };
            let line = record.line();
            record.check(&line, separator, width)?;
            line.check_size()?;
            header.row(&line)?.map(&mut *take).transpose()?;
        }
    }
    Ok(header.layout())
}

struct Record<'a> {
    number: u32,
    fields: StringRecord,
    /// The record's raw text in the file.
    written: &'a str,
}

/// Splits the text into records, numbered as a spreadsheet numbers rows: an empty line counts, and a line break inside
/// quotes does not.
fn records(text: &str, separator: char) -> impl Iterator<Item = Result<Record<'_>>> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator as u8).has_headers(false).flexible(true).buffer_capacity(READ_AHEAD);
    let mut reader = reader.from_reader(text.as_bytes().take(0));
    let (mut number, mut read) = (1, 0);
    std::iter::from_fn(move || {
        // A record ends at this limit at the latest, so that no row can fill the memory. Empty lines before it do not count.
        let empty = text[read..].len() - text[read..].trim_start_matches(BREAKS).len();
        reader.get_mut().set_limit((empty + ROW_BYTES + READ_AHEAD) as u64);
        let mut fields = StringRecord::with_capacity(128, 8);
        // The input is valid UTF-8 in memory, so this fails only where the limit cuts a character.
        let is_whole = reader.read_record(&mut fields);
        let (start, end) = (read + empty, reader.position().byte() as usize);
        number += breaks(&text[read..start]);
        if is_whole.is_err() || end > start + ROW_BYTES {
            let remedy = "close a quote that is left open, or remove what is not a part of the table";
            return Some(Err(exceeded(format!("row {number}: it"), ROW_BYTES, "bytes", remedy)));
        }
        is_whole.ok().filter(|more| *more)?;
        let written = text[start..end].trim_end_matches(BREAKS);
        read = start + written.len();
        Some(Ok(Record { number, fields, written }))
    })
}

fn breaks(text: &str) -> u32 {
    (text.matches(BREAKS).count() - text.matches("\r\n").count()) as u32
}

/// If the field's opening quote is its second character, returns the text after that quote. The `csv` crate treats such
/// a quote as ordinary text. It occurs after a space, after a byte-order mark in concatenated files, and in Excel's
/// `="007"`.
fn after_late_quote(field: &str) -> Option<&str> {
    field.strip_prefix([' ', '\u{feff}', '='])?.strip_prefix('"')
}

impl Record<'_> {
    fn line(&self) -> Line {
        let cell = |field: &str| match after_late_quote(field).and_then(|field| field.trim_end().strip_suffix('"')) {
            Some(text) => Cell::text(&text.replace("\"\"", "\"")),
            None if field.contains('\'') => Cell::text(&unguard(field)),
            None => Cell::text(field),
        };
        let cells = self.fields.iter().enumerate().filter_map(|(place, field)| Some((place, cell(field)?)));
        Line { number: self.number, cells: cells.collect() }
    }

    /// Refuses a malformed record that would put values in the wrong columns, or whose unclosed quote would swallow the
    /// following rows.
    fn check(&self, line: &Line, separator: char, width: usize) -> Result<()> {
        let unclosed = |field: &str| {
            field.contains([separator, '\r', '\n'])
                && !self.written.contains(&format!("\"{}\"", field.replace('"', "\"\"")))
        };
        let last = self.fields.iter().next_back().unwrap_or_default();
        let cut_short = !last.is_empty() && self.written.strip_suffix(last).is_some_and(|rest| rest.ends_with('"'));
        let split = |field: &str| after_late_quote(field).is_some_and(|rest| !rest.contains('"'));
        let fault = if self.fields.iter().any(unclosed) || cut_short && !last.contains('"') {
            "opens a quote that it does not close; close it, and write any quote within as two"
        } else if self.fields.iter().any(split) {
            "has a space before a quote, so the value is split; remove the space"
        } else if line.cells.last().is_some_and(|(place, _)| *place >= width) {
            "has more values than the header has columns; put quotes around a value that holds the separator"
        } else if self.fields.len() == 1 && !self.written.starts_with('"') && self.written.contains(SEPARATORS) {
            "has another separator than the header; use one throughout"
        } else if self.fields.len() == 1 && width > 1 && self.written.bytes().all(|byte| byte.is_ascii_punctuation()) {
            "is not a row of the table; remove it"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(format!("row {}: {} {fault}", self.number, quoted(self.written))))
    }
}
