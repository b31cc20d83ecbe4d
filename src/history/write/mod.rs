//! Writes users' history, from batches of live changes.

pub mod archive;
pub mod batch;
pub mod months;
pub mod stale_curves;
pub mod tails;
pub mod timelines;
pub mod unit_totals;
pub mod users_archive;
