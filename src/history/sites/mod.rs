//! What is kept of sites' visitors: visits, views, and each day's sums.

pub mod days;
pub mod lists;
pub mod overlap;
pub mod rows;
pub mod stale_days;
pub mod store;
#[cfg(test)]
mod tests;
pub mod upkeep;
pub mod writer;
