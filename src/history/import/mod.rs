//! Imports users, past sessions or shifts, as a [job](super::jobs).
//!
//! The rows are checked whole, and stored as small [`parts`]. Until the last part is stored, nothing is imported, and
//! after that all will be. [`job`] then applies the parts in order. Those of sessions and shifts stay, for [`undo`].

pub mod drafts;
pub mod job;
pub mod parts;
pub mod preview;
pub mod rota;
pub mod sessions;
pub mod shifts;
pub mod table;
#[cfg(test)]
pub mod tests;
pub mod undo;
pub mod warnings;
