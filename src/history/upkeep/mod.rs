//! Maintenance of stored history: storing concurrency curves, retention, erasure, and checking or recomputing totals.

pub mod curves;
pub mod erasure;
pub mod rebuild;
pub mod retention;
pub mod trusted_time;
pub mod verify;
