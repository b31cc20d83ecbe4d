//! The history of a site's anonymous visitors.
//!
//! Visitors follow the same rules as users, but have tables of their own: a *visit* is a visitor's period, and a *view*
//! is a session, that is, one open page. Each day's totals are stored in `site_days`, and remain after retention has
//! deleted the visits and views.

pub mod days;
pub mod lists;
pub mod overlap;
pub mod records;
pub mod rows;
pub mod stale_days;
pub mod store;
#[cfg(test)]
mod tests;
pub mod upkeep;
pub mod usage;
pub mod writer;
