//! What is credited: changes become periods, spans and sessions, and spans become local days. Pure, like the rules.
//!
//! A [`Timeline`] is a stretch of one user's history. Recording changes into it gives the same rows whatever their
//! order and however often each arrives.

mod concurrency;
mod days;
mod draft;
mod fill;
mod months;
mod plan;
mod span;
#[cfg(test)]
pub(crate) mod tests;
mod timeline;
mod traffic;

pub use concurrency::{Bucket, Curve, Resolution};
pub use days::{Day, DayKey, Totals, days};
pub use draft::{Draft, Window, changed, differences, gone, touches};
pub use months::{Month, Tally, months};
pub use plan::{Entry, UserPlan, WritePlan};
pub use span::Span;
pub use timeline::{Timeline, Versioned};
pub use traffic::{Distinct, Traffic, time_viewing};
