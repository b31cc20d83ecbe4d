//! Records and their deadlines.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures_util::future::try_join_all;

use super::{
    client::Redis,
    scripts::{CLAIM, COMMIT, FORGET},
    shard::{Shard, to_json, unreadable},
};
use crate::{
    directory::{Key, SpaceId, UserId},
    live::{
        error::Result,
        store::{CLAIM_LASTS, Stored, Write, WriteId},
    },
    presence::Record,
    time::Time,
};

const WRITE_ID_DIGITS: usize = 16;
const CLAIMS_PER_SHARD: usize = 128;
/// Small enough that reading a large space never holds Redis up.
const SCAN_COUNT: usize = 1000;

fn digits(write: WriteId) -> String {
    format!("{:0WRITE_ID_DIGITS$x}", write.0)
}

fn stored(value: &str) -> Result<Stored> {
    let (write, json) = value.split_at_checked(WRITE_ID_DIGITS).ok_or_else(|| unreadable("a record"))?;
    let write = WriteId(u64::from_str_radix(write, 16).map_err(unreadable)?);
    Ok(Stored { record: serde_json::from_str(json).map_err(unreadable)?, write })
}

impl Redis {
    pub(super) async fn load_record(&self, key: &Key) -> Result<Option<Stored>> {
        let value: Option<String> =
            self.connection.query(redis::cmd("HGET").arg(self.shard(key).records(&key.space)).arg(&*key.user)).await?;
        if value.is_none() {
            // The user is new, or the shard was emptied a moment ago.
            self.notice_if_emptied(self.shard(key)).await?;
        }
        value.as_deref().map(stored).transpose()
    }

    /// For a read that would otherwise take missing records at their word until the next renewal.
    async fn notice_if_emptied(&self, shard: &Shard) -> Result<()> {
        let epoch: Option<String> = self.connection.query(redis::cmd("GET").arg(&shard.epoch)).await?;
        self.disturbed.fetch_or(epoch != shard.seen.lock().epoch, Relaxed);
        Ok(())
    }

    pub(super) async fn commit_record(&self, write: &Write) -> Result<bool> {
        let (change, key) = (&write.change, &write.change.key);
        let shard = self.shard(key);
        let mut script = COMMIT.key(shard.records(&key.space));
        script
            .key([&shard.spaces, &shard.wakes, &shard.changes, &shard.waiting].as_slice())
            .arg((&*key.user, &*key.space, to_json(key)))
            .arg((write.replaces.map(digits).unwrap_or_default(), digits(write.id), to_json(&change.record)))
            .arg(if write.wake_at == Time::NEVER { String::new() } else { write.wake_at.0.to_string() })
            .arg((&self.origin, if write.quiet { String::new() } else { to_json(change) }));
        let Some(entry) = self.connection.run::<Option<String>>(&script).await? else { return Ok(false) };
        shard.earliest_wake.fetch_min(write.wake_at.0, Relaxed);
        if change.durable {
            // If the entry's id was lost with a reply, the copy is taken for missing and queued once more.
            shard.kept.lock().push_back((entry.parse().unwrap_or_default(), change.clone()));
            shard.unread.store(true, Relaxed);
        }
        Ok(true)
    }

    pub(super) async fn forget_record(&self, key: &Key, write: WriteId) -> Result<()> {
        let shard = self.shard(key);
        let mut script = FORGET.key(shard.records(&key.space));
        self.connection
            .run(script.key(&shard.spaces).key(&shard.wakes).arg((
                &*key.user,
                &*key.space,
                to_json(key),
                digits(write),
            )))
            .await
    }

    pub(super) async fn records_in(&self, shard: &Shard, space: &SpaceId) -> Result<Vec<(UserId, Arc<Record>)>> {
        // A scan may return a field twice.
        let (mut records, mut cursor) = (HashMap::new(), 0);
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(shard.records(space)).arg(cursor).arg("COUNT").arg(SCAN_COUNT);
            let (next, found): (u64, HashMap<String, String>) = self.connection.query(&scan).await?;
            for (user, value) in found {
                records.insert(UserId::stored(&user), stored(&value)?.record);
            }
            cursor = next;
            if cursor == 0 {
                self.notice_if_emptied(shard).await?;
                return Ok(records.into_iter().collect());
            }
        }
    }

    pub(super) async fn all_records(&self) -> Result<Vec<(Key, Arc<Record>)>> {
        let mut all = Vec::new();
        for shard in &self.shards {
            for space in self.connection.query::<Vec<String>>(redis::cmd("SMEMBERS").arg(&shard.spaces)).await? {
                let space = SpaceId::stored(&space);
                let records = self.records_in(shard, &space).await?;
                all.extend(records.into_iter().map(|(user, record)| (Key { space: space.clone(), user }, record)));
            }
        }
        Ok(all)
    }

    /// Asks only the shards where a deadline is known to have come: from this node's own writes, or from the latest renewal.
    pub(super) async fn claim_wakes(&self, now: Time) -> Result<Vec<Key>> {
        let due = self.shards.iter().filter(|shard| shard.earliest_wake.load(Relaxed) <= now.0);
        let claims = due.map(|shard| async move {
            shard.earliest_wake.store(Time::NEVER.0, Relaxed);
            let mut script = CLAIM.key(&shard.wakes);
            let (keys, earliest): (Vec<String>, Option<f64>) =
                self.connection.run(script.arg((now.0, (now + CLAIM_LASTS).0, CLAIMS_PER_SHARD))).await?;
            shard.earliest_wake.fetch_min(earliest.map_or(Time::NEVER.0, |at| at as i64), Relaxed);
            keys.iter().map(|key| serde_json::from_str(key).map_err(unreadable)).collect::<Result<Vec<Key>>>()
        });
        Ok(try_join_all(claims).await?.concat())
    }
}
