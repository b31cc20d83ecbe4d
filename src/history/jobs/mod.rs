//! Long work that survives a crash: imports, changes of time zone and erasures.
//!
//! Each is a *job*: a row that says what to do and how much of it is done. Every transaction that works on a job reads
//! that row under the write lock, takes a few steps, and saves the row with them. So any node can go on with any job,
//! and two that try at once only share the steps. No lease is needed.

pub mod run;
pub mod table;
