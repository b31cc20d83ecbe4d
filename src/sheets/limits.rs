//! How much a file may hold. With these, reading one takes at most three times its size and 100 MB.

use std::{collections::BTreeSet, fmt::Display};

use super::error::Error;
use crate::fault::{Code, Fault};

/// A session takes 72 bytes in memory, and at least 22 in a file.
pub const SESSIONS: usize = 4_000_000;
/// A year of shifts for 2,000 people. One with a break takes about 170 bytes in memory.
pub const SHIFTS: usize = 600_000;
/// Different users in one file.
pub const IDS: usize = 500_000;
/// Different departments or positions in a file of users, and combinations of those and a status in one of sessions.
pub const UNITS: usize = 50_000;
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

/// The copy in `shared` that equals `value`, so that rows with equal values take the room once. There may be `limit` of them.
pub fn share<T: Ord + Clone>(shared: &mut BTreeSet<T>, value: T, limit: usize, things: &str) -> Result<T, Error> {
    match shared.get(&value) {
        Some(known) => Ok(known.clone()),
        None if shared.len() == limit => Err(exceeded("the file", limit, things, "split it")),
        None => {
            shared.insert(value.clone());
            Ok(value)
        }
    }
}
