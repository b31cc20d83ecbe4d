//! Imports users or past sessions, as a [job](super::jobs).
//!
//! The rows are checked whole, and stored as small [`parts`]. Until the last part is stored, nothing is imported, and
//! after that all will be. [`job`] then applies the parts in order. The parts of sessions stay, for [`undo`].

pub mod drafts;
pub mod job;
pub mod parts;
pub mod preview;
pub mod sessions;
pub mod table;
#[cfg(test)]
pub mod tests;
pub mod undo;
pub mod warnings;
