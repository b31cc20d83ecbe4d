//! Decides when a scheduled report is due, and when a failed delivery is tried again. Nothing here does I/O or reads a
//! clock.

mod plan;
mod progress;
#[cfg(test)]
mod tests;

pub use plan::{Destination, Plan, Recipients, ReportKind, ReportQuery};
pub use progress::{Delivery, LastResult, Schedule};
