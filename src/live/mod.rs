//! Who is here now, and the queue of changes on their way to history.
//!
//! A store knows no rule of presence. It replaces a record only if the writer has seen the one before, remembers when
//! each record must be woken, and queues the change in the same atomic step.

mod claim;
mod cluster;
mod error;
mod journal;
mod local_queue;
mod memory;
mod notices;
mod outage;
mod queue;
mod reader;
mod redis;
mod reserve;
mod rosters;
mod signal;
mod spool;
mod store;
#[cfg(test)]
mod tests;

pub use self::redis::{client::Redis, inspect::Master, node_info::NodeInfo};
pub use claim::Claim;
pub use cluster::{Cluster, ClusterEvent, Members};
pub use error::{Away, Result};
pub use memory::Memory;
pub use notices::NoticeContent;
pub use outage::{OTHERS_FOLLOW, OutageTracker};
#[cfg(test)]
pub use queue::Backlog;
pub use queue::{BATCH, Batch, Queue};
pub use reader::{LOOKUP_TIMEOUT, RecordReader};
pub use rosters::{Rosters, SharedRoster};
pub use signal::{Notice, Signal};
pub use store::{Store, Stored, Write, WriteId};
