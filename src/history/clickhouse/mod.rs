//! The optional copy of sessions, days and months in ClickHouse. SQL stays the source of truth.
//!
//! Each transaction that changes those rows notes their keys in a [`log`]. One node [copies](copy) the rows as they
//! then are, under a version that lets ReplacingMergeTree keep the latest, so repeating any step is harmless. A
//! summary takes its [`sums`] from ClickHouse only for the dates that nothing in the log or still open can change.

pub mod client;
pub mod copy;
pub mod log;
pub mod store;
pub mod sums;
pub mod tables;
