//! Watches: a snapshot, then merged diffs, with no gap between the two.
//!
//! A hub mirrors one space for as long as anyone watches it. Watchers who would see the same thing form an audience,
//! and a change is serialised once for each audience. Frames wait in the watcher's [`Outbox`], so one who stops
//! reading delays nobody.

pub mod board;
pub mod hub;
pub mod mirror;
pub mod outbox;
#[cfg(test)]
mod tests;
