//! On PostgreSQL, the detail tables are partitioned by time.
//!
//! [`layout`] says which range of keys each partition gets, and [`catalog`] lists and creates them. [`maker`] makes
//! sure that they exist before rows are written, [`rows`] writes them, and [`pruning`] keeps queries to the partitions
//! that they need. [`removal`] drops old ones, and [`conversion`] turns ordinary tables into partitioned ones.
//!
//! On other databases, and on tables that have not been converted, all of this does nothing.

pub mod catalog;
pub mod conversion;
pub mod layout;
pub mod maker;
pub mod pruning;
pub mod removal;
pub mod rows;
#[cfg(test)]
mod tests;
