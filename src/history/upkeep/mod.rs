//! Maintenance of stored history: storing concurrency curves, retention, erasure, and checking or recomputing totals.

mod anonymize;
mod archive_files;
pub mod curves;
pub mod erasure;
mod expired_partitions;
mod expired_rows;
mod mentions;
pub mod rebuild;
pub mod retention;
pub mod trusted_time;
pub mod verify;
pub mod verify_units;
