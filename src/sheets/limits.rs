//! How much a file may hold. With these, reading one takes at most three times its size and 100 MB.

use std::fmt::Display;

use super::error::Error;
use crate::fault::{Code, Fault};

/// A session takes 72 bytes in memory, and at least 22 in a file.
pub const SESSIONS: usize = 4_000_000;
/// Different users in one file, and different combinations of department, position and status.
pub const IDS: usize = 500_000;
/// Excel's own limits.
pub const COLUMNS: usize = 16_384;
pub const CELL_CHARACTERS: usize = 32_767;
pub const ROW_BYTES: usize = 256 << 10;
/// An .xls workbook is held in memory whole. These count all its sheets, and the empty cells between the others.
pub const XLS_CELLS: usize = 1_000_000;
pub const XLS_TEXT_BYTES: usize = 16 << 20;

/// `what` has more than `limit` of `things`.
pub fn exceeded(what: impl Display, limit: usize, things: &str, remedy: &str) -> Error {
    Fault::new(Code::TooLarge, format!("{what} has more than {limit} {things}; {remedy}")).limit(limit as u64).into()
}
