//! Who is here now, and the queue of changes on their way to history.
//!
//! A store knows no rule of presence. It replaces a record only if the writer has seen the one before, remembers when
//! each record wants waking, and queues the change in the same atomic step.

mod cluster;
mod memory;
mod queue;
mod redis;
mod signal;
mod spool;
mod store;
#[cfg(test)]
mod tests;

pub use self::redis::client::Redis;
pub use cluster::{Cluster, ClusterEvent, Members};
pub use memory::Memory;
pub use signal::{Notice, Signal};
#[cfg(test)]
pub use store::Backlog;
pub use store::{Away, BATCH, Result, Store, Stored, Write, WriteId};
