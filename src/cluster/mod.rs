//! What a node does only because it shares its live store with others.
//!
//! `membership` keeps the node's lease and notices faults, `reconcile` makes Redis and history agree again afterwards,
//! and `stopping` saves what it can when the node has to stop while Redis is away.

mod membership;
mod reconcile;
mod stopping;

pub use membership::Membership;
pub use stopping::{finish_without_store, write_uncommitted};
