//! What is credited: changes become periods, spans and sessions, and spans become local days. Pure, like the rules.
//!
//! A [`Timeline`] is a stretch of one user's history. Recording changes into it gives the same rows whatever their
//! order and however often each arrives.

mod calendar;
mod concurrency;
mod days;
mod fill;
mod months;
#[cfg(test)]
pub(crate) mod tests;
mod timeline;
mod traffic;

pub use calendar::Calendar;
pub use concurrency::{Bucket, Curve, Step};
pub use days::{Day, DayKey, Totals, days};
pub use months::{Month, Tally, months};
pub use timeline::{Span, Timeline, Versioned};
pub use traffic::{Distinct, Traffic, time_viewing};
