//! The queue of changes on their way to history.
//!
//! The queue owns a change until the database has committed it. Taking a batch removes nothing, so a batch that is
//! never acknowledged is simply taken again.

use async_trait::async_trait;

use super::error::Result;
use crate::{
    ledger::{Entry, SignOfLife},
    time::Time,
};

/// The usual limit on the entries that one transaction writes.
pub const BATCH: usize = 1024;

/// The oldest entries of a queue. Only one batch is out at a time.
#[derive(Debug, Default, PartialEq)]
#[must_use]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// The text of the entries that could not be parsed. They must be set aside before the batch is acknowledged.
    pub unreadable: Vec<String>,
}

/// The changes that wait for the database.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub changes: u64,
    pub full: bool,
}

#[async_trait]
pub trait Queue: Send + Sync {
    /// Queues this node's sign of life.
    async fn note_alive(&self, sign: SignOfLife);

    /// Waits for as long as the queue knows that it is empty. A shared queue never knows.
    async fn until_queued(&self) {}

    /// Takes about `most` entries, if there are so many.
    async fn take(&self, now: Time, most: usize) -> Result<Batch>;

    /// Removes a batch that the database has committed. Returns a time such that all that was queued before it is now
    /// in the database.
    async fn acknowledge(&self, batch: Batch) -> Result<Time>;

    /// Gives up on the batch that is out, if any, and makes all that waits safe from a crash.
    async fn postpone(&self) -> Result<()>;

    /// Makes all that waits safe from a crash, without disturbing the batch that is out. Redis has nothing to do.
    async fn spool(&self) -> Result<()> {
        Ok(())
    }

    fn backlog(&self) -> Backlog;

    /// Sees that all that is queued survives a crash of this process. A shared queue does anyway.
    fn keep_safe(&self) {}

    /// Whether batches come from the spool, where they are safe from a power cut until they are acknowledged.
    fn is_spooling(&self) -> bool {
        false
    }

    /// Whether the spool's disk is full, or nearly.
    fn is_disk_full(&self) -> bool {
        false
    }
}
