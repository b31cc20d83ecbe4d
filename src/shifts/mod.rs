//! Compares when people were expected with when they were here. Nothing here does I/O or reads a clock.
//!
//! A [`Shift`] says what is expected of one user. Its [`Outcome`] measures their online time against it, and [`Staffing`]
//! counts everyone in intervals of the day.

mod outcome;
mod shift;
mod staffing;
#[cfg(test)]
mod tests;

pub use outcome::{Online, Outcome, REACH, outcomes};
pub use shift::{Activity, LONGEST_SHIFT, Shift, ShownActivity, check_plan};
pub use staffing::{Interval, Staffing, Step};
