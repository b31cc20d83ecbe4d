//! Reads the streams as history's queue, and queues this node's changes again if Redis loses them.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures_util::future::{join_all, try_join_all};

use super::{
    client::Redis,
    entry::{self, RawEntry},
    scripts::{MISSING, RELEASE, TAKE},
    shard::{EntryId, Shard, to_json},
};
use crate::{
    ledger::Entry,
    live::{
        cluster::ClusterEvent,
        error::Result,
        queue::{BATCH, Batch},
    },
    presence::Change,
    time::Time,
};

/// If a node dies while it holds a shard's read lock, that shard's history waits this long. If a write takes longer,
/// another node may write the same entries again, which does no harm.
const READ_LOCK_LASTS: Duration = Duration::from_secs(2);
const CHECKED_AT_ONCE: usize = 500;

impl Redis {
    /// A shard that cannot be read gives nothing, so that the node's sign of life is written even while Redis is away.
    pub(super) async fn take_entries(&self, now: Time, most: usize) -> Batch {
        for (shard, from) in self.shards.iter().zip(&self.taken.lock().shards) {
            // Ids are left over if the last batch was neither acknowledged nor postponed.
            shard.unread.fetch_or(!from.ids.is_empty(), Relaxed);
        }
        let reads = join_all(self.shards.iter().map(|shard| self.take_from(shard, most))).await;
        let (mut taken, mut batch) = (self.taken.lock(), Batch::default());
        for (from, (raw, all)) in taken.shards.iter_mut().zip(reads) {
            for raw in &raw {
                match entry::parse(raw) {
                    ClusterEvent::Changed(change) if change.durable => batch.entries.push(Entry::Change(change)),
                    ClusterEvent::Unreadable => batch.unreadable.extend(entry::dead_letter(raw)),
                    _ => {}
                }
            }
            (from.ids, from.all_at) = (raw.into_iter().map(|(id, _)| id).collect(), all.then_some(now));
        }
        batch.entries.extend(taken.alive.take());
        batch
    }

    async fn take_from(&self, shard: &Shard, most: usize) -> (Vec<RawEntry>, bool) {
        if shard.status.lock().epoch.is_none() || self.require_lease().is_err() {
            // The stream may not exist yet, and the entries may be for another database.
            return (Vec::new(), false);
        }
        if !shard.unread.swap(false, Relaxed) {
            return (Vec::new(), self.connection.generation().is_some());
        }
        let mut script = TAKE.key(&shard.changes);
        script.key(&shard.read_lock).arg((
            &self.origin,
            READ_LOCK_LASTS.as_millis() as u64,
            most.div_ceil(self.shards.len()),
        ));
        let (entries, all): (_, bool) =
            self.connection.run::<Option<_>>(&script).await.ok().flatten().unwrap_or_default();
        shard.unread.fetch_or(!all, Relaxed);
        (entries, all)
    }

    /// Releases this node's read locks. Returns the time before which every shard's entries are written.
    pub(super) async fn release_entries(&self, written: bool) -> Result<Time> {
        let taken: Vec<Vec<String>> =
            self.taken.lock().shards.iter_mut().map(|from| std::mem::take(&mut from.ids)).collect();
        let releases =
            self.shards.iter().zip(taken).filter(|(_, ids)| !ids.is_empty()).map(|(shard, ids)| async move {
                let mut script = RELEASE.key(&shard.changes);
                script.key(&shard.read_lock).key(&shard.waiting).arg(&self.origin).arg(if written {
                    &ids[..]
                } else {
                    &[]
                });
                let released = self.connection.run::<()>(&script).await;
                shard.unread.fetch_or(!written || released.is_err(), Relaxed);
                released
            });
        join_all(releases).await.into_iter().collect::<Result<()>>()?;
        let mut taken = self.taken.lock();
        for from in &mut taken.shards {
            from.written_until = from.all_at.take().filter(|_| written).unwrap_or(from.written_until);
        }
        Ok(taken.shards.iter().map(|from| from.written_until).min().unwrap_or_default())
    }

    /// Drops the copies of acknowledged entries, and queues again those that the stream lacks.
    ///
    /// An id below the first unacknowledged one proves nothing by itself: the entry may have been lost in a failover,
    /// and later ones acknowledged since. So each entry is looked up in the stream before it is trimmed.
    pub(super) async fn check_copies(&self, all: bool) -> Result<Vec<Arc<Change>>> {
        Ok(try_join_all(self.shards.iter().map(|shard| self.check_copies_in(shard, all))).await?.concat())
    }

    async fn check_copies_in(&self, shard: &Shard, all: bool) -> Result<Vec<Arc<Change>>> {
        let unwritten = shard.status.lock().unwritten;
        let copies: Vec<_> = shard.copies.lock().iter().take_while(|(id, _)| all || *id < unwritten).cloned().collect();
        let (mut kept, mut lost) = (Vec::new(), Vec::new());
        for chunk in copies.chunks(CHECKED_AT_ONCE) {
            let ids: Vec<String> = chunk.iter().map(|(id, _)| id.to_string()).collect();
            let missing: Vec<bool> = self.connection.run(MISSING.key(&shard.changes).arg(ids)).await?;
            for ((id, change), missing) in chunk.iter().zip(missing) {
                if missing {
                    kept.push((self.append(shard, "change", to_json(change)).await?, change.clone()));
                    lost.extend((*id != EntryId::default()).then(|| change.clone()));
                } else if *id >= unwritten {
                    kept.push((*id, change.clone()));
                }
            }
        }
        // Commits only append, so the copies that were checked are still at the front.
        let mut all_kept = shard.copies.lock();
        all_kept.drain(..copies.len());
        all_kept.extend(kept);
        all_kept.make_contiguous().sort_by_key(|(id, _)| *id);
        all_kept.shrink_to(BATCH);
        Ok(lost)
    }
}
