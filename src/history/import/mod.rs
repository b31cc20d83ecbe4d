//! Imports users or past sessions, as a [job](super::jobs).
//!
//! The rows are checked whole, and stored as small [`parts`]. Until the last part is stored, nothing is imported, and
//! after that all will be. [`job`] then applies the parts in order.

pub mod drafts;
pub mod job;
pub mod parts;
pub mod sessions;
#[cfg(test)]
mod tests;
