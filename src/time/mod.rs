//! Instants, lengths of time and local days. These are plain values: reading the present time is the job of `clock`.

mod calendar;
pub mod duration;
mod freeze;
mod instant;

pub use calendar::Calendar;
pub use freeze::Freeze;
pub use instant::{Seconds, Stamp, Time, WRONG_CLOCK};
