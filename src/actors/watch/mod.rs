//! Watches: a snapshot, then merged diffs, with no gap between the two.
//!
//! A hub actor keeps a copy of one space's records for as long as anyone watches it. Watchers who would see the same
//! thing form an [`Audience`], and a change is serialised once for each audience. Frames wait in the watcher's
//! [`Outbox`], so a watcher who stops reading delays nobody else.

mod actor;
mod board;
mod hubs;
mod inbox;
mod outbox;
#[cfg(test)]
mod tests;
mod watched;

pub use actor::{HubParts, VisitorCount};
pub use board::Audience;
pub use hubs::{Hubs, Watch};
pub use outbox::{Outbox, WatchSender};
