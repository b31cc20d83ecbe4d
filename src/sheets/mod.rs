//! Spreadsheets, in and out. Nothing here is async, and all of it can take long: call it from a lane.
//!
//! A file is read as numbered rows of cells, whether it is [`delimited`] text or a [`workbook`]. [`table`] finds the
//! header among them, and [`imports`] turns the rows below into users or sessions. Whatever could be read in two
//! ways is refused, with the row, the value and the remedy.

mod delimited;
mod export;
#[cfg(test)]
mod fuzz;
mod imports;
mod table;
#[cfg(test)]
mod tests;
mod times;
mod workbook;

pub use export::{Export, Sheet};
pub use imports::{Import, sessions, users};
pub use table::Upload;
pub use times::DateOrder;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("the workbook unpacks to more than limits.import, {0}; split it, or save it as CSV")]
    TooBig(bytesize::ByteSize),
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Whether a spreadsheet would take this text for a formula. Some also act on the full-width signs.
fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// A value for a message: quoted, escaped and short.
fn quoted(value: &str) -> String {
    let start = &value[..value.floor_char_boundary(160)];
    format!("{start:?}{}", if start.len() < value.len() { "…" } else { "" })
}
