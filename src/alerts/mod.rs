//! When an alert fires and resolves: a rule and a count go in, a verdict comes out. No async, I/O or clock.

mod evaluator;
mod hours;
mod rule;
#[cfg(test)]
mod tests;

pub use evaluator::{Evaluator, Firing, Verdict};
pub use rule::{Condition, Population, Rule, RuleEdit};
