//! The records of one space, with counts and indexes that are changed as the records change. So a question costs what
//! its answer holds, however many others are online.

mod free;
mod group;
mod index;
mod routing;
mod selection;
#[cfg(test)]
pub mod tests;
mod tree;

pub use free::Need;
pub use index::{Member, Roster};
pub use selection::Selection;
