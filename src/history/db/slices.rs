//! Lets long work share the write lock. It works in *slices*: short transactions with a pause after each.
//!
//! A node runs one slice at a time, however many jobs it has, so another writer never waits for more than one.

use std::{ops::Deref, time::Duration};

use rollcall_entity::event;
use sea_orm::{ConnectionTrait, DbBackend};
use tokio::{
    sync::MutexGuard,
    time::{Instant, sleep},
};

use super::{
    database::{History, WriteTransaction},
    error::Result,
};

/// A slice begins no further step after this long. A shorter one would cost more, since every commit writes again the
/// pages that all slices share. A live change may wait for two slices and must be stored within 3 s.
const SLICE: Duration = Duration::from_millis(400);
/// The pause in which another process can take the lock. On SQLite, a writer that waits tries every 2 ms.
const PAUSE_ON_SQLITE: Duration = Duration::from_millis(10);
/// On a server, a writer that waits is woken at once. The pause leaves other nodes time for several transactions.
const PAUSE_ON_SERVERS: Duration = Duration::from_millis(100);

pub struct Slice<'a> {
    history: &'a History,
    transaction: WriteTransaction<'a>,
    began: Instant,
    /// Appended to the feed at the commit.
    pub events: Vec<event::Model>,
    _only_slice: MutexGuard<'a, ()>,
}

impl History {
    /// On SQLite, a power cut may undo a slice, as it may any [unsynced write](Self::begin_unsynced_write).
    pub(in crate::history) async fn begin_slice(&self) -> Result<Slice<'_>> {
        let _only_slice = self.slice_lock.lock().await;
        let transaction = self.begin_unsynced_write().await?;
        let slice = Slice { history: self, transaction, began: Instant::now(), events: Vec::new(), _only_slice };
        // With the usual 2 MB, a slice would evict and write the same pages many times.
        slice.set_sqlite_cache(128 << 10).await?;
        Ok(slice)
    }
}

impl Slice<'_> {
    pub fn has_time(&self) -> bool {
        self.began.elapsed() < SLICE
    }

    /// Commits, and then leaves the lock to others. While this node's writers keep using it, they may do so for as long
    /// as the slice took.
    pub async fn commit(self) -> Result<()> {
        self.set_sqlite_cache(2000).await?;
        let pause = if self.is_on_sqlite() { PAUSE_ON_SQLITE } else { PAUSE_ON_SERVERS };
        self.history.commit_with_events(self.transaction, self.events).await?;
        let (took, ended) = (self.began.elapsed(), Instant::now());
        sleep(pause.min(took)).await;
        while ended.elapsed() < took && self.history.write_lock.try_lock().is_err() {
            sleep(PAUSE_ON_SQLITE).await;
        }
        Ok(())
    }

    fn is_on_sqlite(&self) -> bool {
        self.transaction.get_database_backend() == DbBackend::Sqlite
    }

    async fn set_sqlite_cache(&self, kilobytes: u32) -> Result<()> {
        if self.is_on_sqlite() {
            self.transaction.execute_unprepared(&format!("PRAGMA cache_size = -{kilobytes}")).await?;
        }
        Ok(())
    }
}

impl<'a> Deref for Slice<'a> {
    type Target = WriteTransaction<'a>;

    fn deref(&self) -> &Self::Target {
        &self.transaction
    }
}
