//! Reads the table of a workbook, a row at a time.

mod formats;
mod sheet;
pub mod xls;
pub mod xlsx;

pub use sheet::read;
