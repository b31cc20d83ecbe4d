//! Computes the rows of history: changes become periods, spans and sessions, and spans are summed into local days and
//! months. Like the rules in `presence`, this code does no I/O. The `history` module loads and saves the rows.
//!
//! Start with [`Timeline`], which holds part of one user's history. Recording changes into it gives the same rows in
//! whatever order they arrive, and however often each is repeated, so a writer can safely retry a batch.
//!
//! The live writer edits a [`Tail`], which is only the rows that a batch touches. Imports and `verify` edit a
//! [`Draft`], which is whole days, and recompute their totals.

mod assignments;
mod concurrency;
mod days;
mod draft;
mod fill;
mod handling;
mod months;
mod overlay;
mod plan;
mod span;
mod tail;
#[cfg(test)]
pub(crate) mod tests;
mod timeline;
mod traffic;
mod unfill;

pub use assignments::{Assignments, Step};
pub use concurrency::{Bucket, Curve, Resolution};
pub use days::{Day, DayKey, Totals, days};
pub use draft::{Draft, Window, changed, differences, gone, touches};
pub use fill::ImportedSession;
pub use handling::{Handling, HandlingTally};
pub use months::{Month, Tally, months};
pub use overlay::{CorrectionAction, LONGEST_CORRECTION, Overlay, UnitFrom, cut, on_top, pieces};
pub use plan::{Entry, SignOfLife, UserPlan, WritePlan};
pub use span::Span;
pub use tail::{NeedsWholeDays, Tail};
pub use timeline::{Timeline, Versioned};
pub use traffic::{Distinct, Traffic, time_viewing};
