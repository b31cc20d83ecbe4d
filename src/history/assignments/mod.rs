//! Stores assignments, lists them, and sums them for a report.

pub mod query;
pub mod rows;
pub mod write;
