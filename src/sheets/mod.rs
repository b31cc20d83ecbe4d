//! Spreadsheets, in and out. Nothing here is async, and all of it can take long: call it from a lane.
//!
//! A file is read as numbered rows of cells, whether it is [`delimited`] text or a [`workbook`]. [`table`] finds the
//! header among them, and [`imports`] turns the rows below into users or sessions. Whatever could be read in two
//! ways is refused, with the row, the value and the remedy.

mod delimited;
mod error;
mod export;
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
