//! What a node does only because it shares its live store with others.
//!
//! `membership` keeps the node's lease and notices faults, `reconcile` makes Redis and history agree again afterwards,
//! and `stopping` and `unsaved` save what they can in case the node stops or crashes while Redis is away.

mod membership;
mod reconcile;
mod schedule;
mod stopping;
mod unsaved;

pub use membership::Membership;
pub use stopping::{finish_without_store, write_uncommitted};
