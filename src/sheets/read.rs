//! Reads an uploaded file as a workbook or as delimited text, whichever it is.

use super::{
    columns::{Columns, Fields},
    delimited,
    error::Result,
    table::{Layout, Row, Upload},
    workbook::{self, xls::XlsBook, xlsx::XlsxBook},
};

impl Upload {
    /// Detects the format from the file's first bytes, and passes each data row to `take`.
    pub(super) fn read(&self, fields: &'static Fields, take: &mut dyn FnMut(Row<'_>) -> Result<()>) -> Result<Layout> {
        let columns = &Columns::new(fields, &self.columns)?;
        match self.bytes.as_slice() {
            [b'P', b'K', 3, 4, ..] => workbook::read(&mut XlsxBook::open(self)?, columns, take),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => workbook::read(&mut XlsBook::open(&self.bytes)?, columns, take),
            _ => delimited::read(self, columns, take),
        }
    }
}
