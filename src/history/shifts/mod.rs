//! Stores shifts, and compares them with the spans.

pub mod changes;
pub mod moves;
pub mod reports;
pub mod table;
