//! Writes users' history: batches of live changes, and imports.

pub mod archive;
pub mod batch;
pub mod import;
pub mod months;
pub mod stale_curves;
pub mod tails;
pub mod timelines;
pub mod unit_totals;
pub mod users_archive;
