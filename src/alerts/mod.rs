//! Decides when an alert fires and when it resolves.
//!
//! A [`Rule`] describes a condition on a count, such as "fewer than 3 users available". The caller passes the current
//! count to an [`Evaluator`] at intervals, and gets a [`Verdict`] when the alert must change state. A rule about single
//! users is asked about each instead. Nothing here does I/O or reads a clock.

mod evaluator;
mod hours;
mod rule;
#[cfg(test)]
mod tests;
mod users;

pub use evaluator::{Evaluator, Firing, ResolveReason, Verdict};
pub use rule::{Condition, Population, Rule, RuleEdit};
