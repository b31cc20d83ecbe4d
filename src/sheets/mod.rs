//! Imports and exports CSV and xlsx files. This code blocks and can take a long time, so call it from a work pool, not
//! from an async task.
//!
//! An upload is read as numbered rows of cells, whether it is [`delimited`] text or a [`workbook`]. [`table`] finds the
//! header row, and [`imports`] turns the rows below it into users or sessions. Ambiguous input, such as the date
//! 03/04/2025, is refused with a message that gives the row, the value and how to fix it.

mod delimited;
mod error;
mod export;
mod exported_sessions;
mod formula;
#[cfg(test)]
mod fuzz;
mod imports;
mod read;
mod table;
#[cfg(test)]
mod tests;
mod times;
mod workbook;

pub use error::Error;
pub use export::{Export, Sheet};
pub use imports::{Import, sessions, users};
pub use table::Upload;
pub use times::DateOrder;
