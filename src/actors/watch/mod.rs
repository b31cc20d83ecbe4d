//! Watches: a snapshot, then merged diffs, with no gap between the two.
//!
//! A hub actor follows one space's changes for as long as anyone watches it. Watchers who would see the same
//! thing form an [`Audience`], and a change is serialised once for each audience. Frames wait in the watcher's
//! [`Outbox`], so a watcher who stops reading delays nobody else. A room's messages take the same way to its watchers.

mod actor;
mod audience;
mod board;
mod expiries;
mod group;
mod hubs;
mod inbox;
mod outbox;
mod presences;
mod sources;
#[cfg(test)]
mod tests;

pub use audience::Audience;
pub use hubs::{Hubs, Watch};
pub use outbox::{Outbox, Recipient, WatchSender};
pub use sources::{HubParts, VisitorCount};
