//! Instants, lengths of time and local days. These are plain values: reading the present time is the job of `clock`.

mod calendar;
pub mod duration;
mod freeze;
mod instant;
mod time_of_day;
mod unit;

pub use calendar::Calendar;
pub use freeze::Freeze;
pub use instant::{Seconds, Stamp, Time, WRONG_CLOCK};
pub use time_of_day::TimeOfDay;
pub use unit::CalendarUnit;
