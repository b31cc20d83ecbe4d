//! Reads an uploaded file as a workbook or as delimited text, whichever it is.

use super::{
    delimited,
    error::{Error, Result},
    table::{Columns, Header, Row, Upload},
    workbook,
};

impl Upload {
    /// Detects the format from the file's first bytes, passes each data row to `take`, and returns the header.
    pub(super) fn read(&self, columns: &'static Columns, take: impl FnMut(Row<'_>) -> Result<()>) -> Result<Header> {
        match self.bytes.as_slice() {
            [b'P', b'K', 3, 4, ..] => workbook::read(self, columns, take),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(Error::Invalid(
                "this is an .xls workbook, or one with a password; save it as .xlsx without one, or as CSV".into(),
            )),
            _ => delimited::read(self, columns, take),
        }
    }
}
