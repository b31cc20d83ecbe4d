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
    journal::Journal,
    queue::{BATCH, Backlog, Batch},
    spool::Spool,
};
use crate::{ledger::Entry, time::Time};

/// About 200 MB. It is reached only if the spool cannot be written either.
const IN_MEMORY: usize = 100_000;
const UNLIMITED: u64 = u64::MAX;

pub struct LocalQueue {
    /// All newer than what is in the spool.
    waiting: Mutex<VecDeque<Entry>>,
    /// With the number of entries that have left `waiting`. It is locked before `waiting`.
    journal: Mutex<(Journal, u64)>,
    pushed: Notify,
    reader: tokio::sync::Mutex<Reader>,
    spooled_entries: AtomicU64,
    spooled_bytes: AtomicU64,
    limit_bytes: u64,
    /// While the disk is full, how many entries may wait before new work is refused. Otherwise [`UNLIMITED`].
    room: AtomicU64,
}

struct Reader {
    spool: Spool,
    /// How many records the store had lately. The spool keeps room for all their sessions to end.
    records: u64,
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
        let mut spool = Spool::open(path)?;
        let (journal, promised) = Journal::open(path)?;
        Ok(Self {
            waiting: Mutex::new(promised.into()),
            journal: Mutex::new((journal, 0)),
            pushed: Notify::new(),
            spooled_entries: spool.entries().into(),
            spooled_bytes: spool.bytes().into(),
            room: spool.room(0).unwrap_or(UNLIMITED).into(),
            reader: Reader { spool, records: 0, taken: 0, all_at: None }.into(),
            limit_bytes,
        })
    }

    pub fn push(&self, entry: Entry) {
        self.waiting.lock().push_back(entry);
        self.pushed.notify_one();
    }

    /// Copies to the journal all that is waiting and is not there yet.
    pub fn keep_safe(&self) -> io::Result<()> {
        let (journal, released) = &mut *self.journal.lock();
        let known = journal.last().saturating_sub(*released);
        let new = Vec::from_iter(self.waiting.lock().iter().skip(known as usize).cloned());
        if new.is_empty() { Ok(()) } else { journal.append(&new, *released + known + new.len() as u64) }
    }

    pub async fn until_queued(&self) {
        while self.backlog().changes == 0 {
            self.pushed.notified().await;
        }
    }

    pub async fn take(&self, now: Time, most: usize) -> Result<Batch> {
        let mut reader = self.reader.lock().await;
        if reader.spool.bytes() > 0 {
            (reader.taken, reader.all_at) = (0, None);
            return Ok(reader.spool.read(most).await?);
        }
        let waiting = self.waiting.lock();
        let entries: Vec<Entry> = waiting.iter().take(most).cloned().collect();
        (reader.taken, reader.all_at) = (entries.len(), (entries.len() == waiting.len()).then_some(now));
        Ok(Batch { entries, unreadable: Vec::new() })
    }

    pub async fn acknowledge(&self) -> Result<Time> {
        let mut reader = self.reader.lock().await;
        self.release(std::mem::take(&mut reader.taken));
        reader.spool.release().await?;
        if self.is_spooling() || self.is_disk_full() {
            self.measure(&mut reader);
        }
        Ok(reader.all_at.take().unwrap_or_default())
    }

    pub async fn spill(&self) -> Result<()> {
        let mut reader = self.reader.lock().await;
        let entries: Vec<Entry> = self.waiting.lock().iter().cloned().collect();
        if self.room.load(Relaxed) == 0 && entries.iter().all(|entry| matches!(entry, Entry::Alive { .. })) {
            // Signs of life would use the reserve up within a day. The latest waits, and goes with the next change.
            self.release(entries.len().saturating_sub(1));
            reader.taken = 0;
            return Ok(());
        }
        let appended = reader.spool.append(&entries).await;
        if appended.is_ok() {
            reader.taken = 0;
            self.release(entries.len());
        }
        self.measure(&mut reader);
        Ok(appended?)
    }

    /// To be called every few seconds, with the number of the store's records. It tops up the spool's reserve. And
    /// while the spool is in use, new entries need not wait for the next failed write to reach it.
    pub async fn tend_spool(&self, records: u64) {
        let mut reader = self.reader.lock().await;
        reader.records = records;
        self.measure(&mut reader);
        drop(reader);
        if self.is_spooling()
            && let Err(error) = self.spill().await
        {
            tracing::error!(%error);
        }
    }

    pub fn is_spooling(&self) -> bool {
        self.spooled_bytes.load(Relaxed) > 0
    }

    pub fn is_disk_full(&self) -> bool {
        self.room.load(Relaxed) != UNLIMITED
    }

    pub fn backlog(&self) -> Backlog {
        let waiting = self.waiting.lock().len();
        let full = waiting >= IN_MEMORY
            || waiting as u64 >= self.room.load(Relaxed)
            || self.spooled_bytes.load(Relaxed) > self.limit_bytes;
        Backlog { changes: waiting as u64 + self.spooled_entries.load(Relaxed), full }
    }

    fn release(&self, count: usize) {
        let ((journal, released), mut waiting) = (&mut *self.journal.lock(), self.waiting.lock());
        waiting.drain(..count);
        waiting.shrink_to(BATCH);
        drop(waiting);
        *released += count as u64;
        if let Err(error) = journal.release(*released) {
            tracing::warn!(%error, "the journal cannot be emptied");
        }
    }

    fn measure(&self, Reader { spool, records, .. }: &mut Reader) {
        self.room.store(spool.room(*records).unwrap_or(UNLIMITED), Relaxed);
        self.spooled_entries.store(spool.entries(), Relaxed);
        self.spooled_bytes.store(spool.bytes(), Relaxed);
    }
}
