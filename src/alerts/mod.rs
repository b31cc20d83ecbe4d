//! When an alert fires and resolves: a rule and a count go in, a verdict comes out. No async, I/O or clock.

mod hours;
mod judge;
mod rule;
#[cfg(test)]
mod tests;

pub use hours::Hours;
pub use judge::{Firing, Judge, Verdict};
pub use rule::{Condition, Crowd, Rule, RuleEdit};
