//! Imports and exports CSV files and workbooks. This code blocks and can take a long time, so call it from a work pool, not
//! from an async task.
//!
//! An upload is read as numbered rows of [`cells`], whether it is [`delimited`] text or a [`workbook`]. [`columns`] knows
//! the spellings of headers, [`table`] reads the rows below the header, and [`users`], [`sessions`] and [`shifts`] say what
//! they mean. Ambiguous input, such as the date 03/04/2025, is refused with a message that gives the row, the value
//! and how to fix it.

mod cells;
mod columns;
mod dates;
mod delimited;
mod error;
mod export;
mod exported_sessions;
mod formula;
#[cfg(test)]
mod fuzz;
mod intervals;
mod limits;
mod presentation;
mod read;
mod rota;
mod sessions;
mod shifts;
mod table;
#[cfg(test)]
mod tests;
mod times;
mod users;
mod workbook;

pub use columns::ColumnChoices;
pub use dates::DateOrder;
pub use error::Error;
pub use export::{Export, Sheet};
pub use intervals::TimeRules;
pub use presentation::Presentation;
pub use sessions::sessions;
pub use shifts::shifts;
pub use table::{Import, Layout, Upload};
pub use users::{refuse_repeats, users};
