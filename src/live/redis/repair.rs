//! Notices that Redis has lost any of a shard's keys, and rebuilds the two indexes: the deadlines and the spaces.
//!
//! Every loss gives the shard a new epoch. Each node then recovers as it does from an empty Redis, which restores the
//! records and the queue. But that rewrites no record that has survived, so the indexes need the steps here.

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed};

use futures_util::future::try_join_all;
use uuid::Uuid;

use super::{
    client::{KEEP_ENTRIES_FOR, Redis},
    records::write_id_text,
    scripts::{CHECK_SHARD, RESTORE_DEADLINES},
    shard::{Shard, to_json},
};
use crate::{
    directory::{Key, SpaceId},
    live::{cluster::WakeTime, error::Result},
    time::Time,
};

const DEADLINES_AT_ONCE: usize = 500;

impl Redis {
    pub(super) async fn check_shards(&self) -> Result<()> {
        let new_epochs = try_join_all(self.shards.iter().map(|shard| self.check_shard(shard))).await?;
        let shards = self.shards.iter().zip(new_epochs).filter_map(|(shard, new)| new.then_some(shard));
        self.warn_of_eviction(shards).await
    }

    /// Returns whether the shard's epoch is new to this node.
    async fn check_shard(&self, shard: &Shard) -> Result<bool> {
        let (keys, offered) = (
            [&shard.changes, &shard.epoch, &shard.waiting, &shard.wakes, &shard.spaces, &shard.news],
            Uuid::now_v7().to_string(),
        );
        let mut script = CHECK_SHARD.key(keys.as_slice());
        script.arg((&offered, KEEP_ENTRIES_FOR.as_millis() as u64));
        let (epoch, waiting, unwritten, earliest, deadlines, full): (String, u64, String, f64, u64, bool) =
            self.connection.run(&script).await?;
        shard.backlog.store(waiting, Relaxed);
        shard.unread.fetch_or(waiting > 0, Relaxed);
        shard.earliest_wake.fetch_min(earliest as i64, Relaxed);
        self.note_memory(shard, full);

        let mut status = shard.status.lock();
        (status.unwritten, status.deadlines) = (unwritten.parse()?, deadlines);
        let before = status.epoch.replace(epoch.clone());
        let changed = before.as_ref().is_some_and(|before| *before != epoch);
        self.disturbed.fetch_or(changed, Relaxed);
        if changed || epoch == offered {
            shard.may_lack_spaces.store(true, Relaxed);
            shard.may_lack_deadlines.store(true, Relaxed);
        }
        Ok(changed || before.is_none())
    }

    async fn warn_of_eviction(&self, shards: impl Iterator<Item = &Shard>) -> Result<()> {
        let policies = BTreeSet::from_iter(self.masters_of(shards).await?.into_iter().map(|master| master.policy));
        for policy in policies.into_iter().filter(|policy| !["noeviction", ""].contains(&&**policy)) {
            tracing::warn!(
                "Redis has maxmemory-policy {policy}, so it may evict keys that Rollcall needs; set it to noeviction"
            );
        }
        Ok(())
    }

    pub(super) async fn rebuild_deadlines(&self, wake_time: WakeTime<'_>) -> Result<()> {
        for shard in self.shards.iter().filter(|shard| shard.may_lack_deadlines.swap(false, Relaxed)) {
            let rebuilt = self.rebuild_deadlines_in(shard, wake_time).await;
            rebuilt.inspect_err(|_| shard.may_lack_deadlines.store(true, Relaxed))?;
        }
        Ok(())
    }

    async fn rebuild_deadlines_in(&self, shard: &Shard, wake_time: WakeTime<'_>) -> Result<()> {
        for space in self.spaces_in(shard).await? {
            let mut records = Vec::from_iter(self.records_in(shard, &space).await?);
            records.retain(|(_, stored)| wake_time(&stored.record) != Time::NEVER);
            for chunk in records.chunks(DEADLINES_AT_ONCE) {
                let mut script = RESTORE_DEADLINES.key(shard.records(&space));
                script.key(&shard.wakes);
                for (user, stored) in chunk {
                    let key = Key { space: space.clone(), user: user.clone() };
                    script.arg((&**user, write_id_text(stored.write), wake_time(&stored.record).0, to_json(&key)));
                }
                self.connection.run::<()>(&script).await?;
            }
        }
        Ok(())
    }

    /// The hashes of records could also be found with `SCAN`, but that reads the keys of every program on this Redis.
    pub(super) async fn rebuild_spaces(&self, spaces: &BTreeSet<SpaceId>) -> Result<()> {
        for shard in self.shards.iter().filter(|shard| shard.may_lack_spaces.swap(false, Relaxed)) {
            let rebuilt = self.rebuild_spaces_in(shard, spaces).await;
            rebuilt.inspect_err(|_| shard.may_lack_spaces.store(true, Relaxed))?;
        }
        Ok(())
    }

    async fn rebuild_spaces_in(&self, shard: &Shard, spaces: &BTreeSet<SpaceId>) -> Result<()> {
        try_join_all(spaces.iter().map(|space| self.check_records(shard, space, None))).await?;
        // Rebuilding the deadlines has missed the records of any space that was not listed.
        shard.may_lack_deadlines.store(true, Relaxed);
        Ok(())
    }
}
