//! A single node's queue: in memory while the database keeps up, in the spool once it has failed a write.

use std::{
    collections::VecDeque,
    io,
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    error::{Away, Result},
    queue::{BATCH, Backlog, Batch},
    spool::Spool,
};
use crate::{ledger::Entry, time::Time};

/// About 200 MB. It is reached only if the spool cannot be written either.
const IN_MEMORY: usize = 100_000;

pub struct LocalQueue {
    /// All newer than what is in the spool.
    waiting: Mutex<VecDeque<Entry>>,
    pushed: Notify,
    reader: tokio::sync::Mutex<Reader>,
    spooled_entries: AtomicU64,
    spooled_bytes: AtomicU64,
    limit_bytes: u64,
}

struct Reader {
    spool: Spool,
    /// How many of `waiting` were last taken; none while the spool has any.
    taken: usize,
    /// When they were taken, if they were all that there was.
    all_at: Option<Time>,
}

impl From<io::Error> for Away {
    fn from(error: io::Error) -> Self {
        Self(format!("the spool cannot be used: {error}"))
    }
}

impl LocalQueue {
    pub fn open(path: &Path, limit_bytes: u64) -> io::Result<Self> {
        let spool = Spool::open(path)?;
        Ok(Self {
            waiting: Mutex::default(),
            pushed: Notify::new(),
            spooled_entries: spool.entries().into(),
            spooled_bytes: spool.bytes().into(),
            reader: Reader { spool, taken: 0, all_at: None }.into(),
            limit_bytes,
        })
    }

    pub fn push(&self, entry: Entry) {
        self.waiting.lock().push_back(entry);
        self.pushed.notify_one();
    }

    pub async fn until_queued(&self) {
        while self.backlog().changes == 0 {
            self.pushed.notified().await;
        }
    }

    pub async fn take(&self, now: Time) -> Result<Batch> {
        let mut reader = self.reader.lock().await;
        if reader.spool.bytes() > 0 {
            (reader.taken, reader.all_at) = (0, None);
            return Ok(reader.spool.read(BATCH).await?);
        }
        let entries: Vec<Entry> = self.waiting.lock().iter().take(BATCH).cloned().collect();
        (reader.taken, reader.all_at) = (entries.len(), (entries.len() < BATCH).then_some(now));
        Ok(Batch { entries, unreadable: Vec::new() })
    }

    pub async fn acknowledge(&self) -> Result<Time> {
        let mut reader = self.reader.lock().await;
        self.release(std::mem::take(&mut reader.taken));
        reader.spool.release().await?;
        self.measure(&reader.spool);
        Ok(reader.all_at.take().unwrap_or_default())
    }

    pub async fn spill(&self) -> Result<()> {
        let mut reader = self.reader.lock().await;
        let entries: Vec<Entry> = self.waiting.lock().iter().cloned().collect();
        reader.spool.append(&entries).await?;
        reader.taken = 0;
        self.release(entries.len());
        self.measure(&reader.spool);
        Ok(())
    }

    /// While the spool is in use, new entries need not wait for the next failed write to reach it.
    pub async fn keep_spooling(&self) {
        if self.spooled_bytes.load(Relaxed) > 0
            && let Err(error) = self.spill().await
        {
            tracing::error!(%error);
        }
    }

    pub fn backlog(&self) -> Backlog {
        let waiting = self.waiting.lock().len();
        let full = waiting >= IN_MEMORY || self.spooled_bytes.load(Relaxed) > self.limit_bytes;
        Backlog { changes: waiting as u64 + self.spooled_entries.load(Relaxed), full }
    }

    fn release(&self, count: usize) {
        let mut waiting = self.waiting.lock();
        waiting.drain(..count);
        waiting.shrink_to(BATCH);
    }

    fn measure(&self, spool: &Spool) {
        self.spooled_entries.store(spool.entries(), Relaxed);
        self.spooled_bytes.store(spool.bytes(), Relaxed);
    }
}
