//! Reads history for lists and reports.

pub mod attendance;
pub mod corrections;
pub mod curves;
pub mod daily;
pub mod department_set;
pub mod filter;
pub mod groups;
pub mod lists;
pub mod online_time;
pub mod open;
pub mod summary;
pub mod sums;
