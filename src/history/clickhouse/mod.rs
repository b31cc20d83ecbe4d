//! The optional copy of sessions, days and months in ClickHouse. SQL stays the source of truth.
//!
//! Each transaction that changes those rows appends their keys to a [`log`] in SQL. One node works through the log and
//! [copies](copy) the current rows. Each copied row has a version, and ReplacingMergeTree keeps only the highest, so
//! repeating any step is harmless.
//!
//! A summary takes its [`sums`] from ClickHouse only for dates that no pending log entry or open span can change.

pub mod client;
pub mod copy;
pub mod log;
pub mod store;
pub mod sums;
pub mod tables;
