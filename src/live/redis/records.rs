//! Records and their deadlines.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures_util::future::try_join_all;

use super::{
    client::Redis,
    entry,
    scripts::{CHECK_RECORDS, CLAIM, COMMIT, CREATE, FORGET},
    shard::{Shard, to_json},
};
use crate::{
    directory::{Key, SpaceId, UserId},
    live::{
        error::{Away, Result},
        store::{CLAIM_LASTS, Stored, Write, WriteId},
    },
    presence::Record,
    time::Time,
};

const WRITE_ID_DIGITS: usize = 16;
const CLAIMS_PER_SHARD: usize = 128;
/// Small enough that reading a large space never holds Redis up.
const SCAN_COUNT: usize = 1000;

pub fn write_id_text(write: WriteId) -> String {
    format!("{:0WRITE_ID_DIGITS$x}", write.0)
}

fn parse_record(value: &[u8]) -> Option<Stored> {
    let (digits, json) = str::from_utf8(value).ok()?.split_at_checked(WRITE_ID_DIGITS)?;
    // The scripts compare ids as text, so a record with another spelling could never be replaced.
    let write = u64::from_str_radix(digits, 16).ok().map(WriteId).filter(|write| write_id_text(*write) == digits)?;
    Some(Stored { record: serde_json::from_str(json).ok()?, write })
}

impl Redis {
    pub(super) async fn load_record(&self, key: &Key) -> Result<Option<Stored>> {
        self.require_lease()?;
        let shard = self.shard(key);
        let value: Option<Vec<u8>> =
            self.connection.query(redis::cmd("HGET").arg(shard.records(&key.space)).arg(&*key.user)).await?;
        if let Some(value) = value {
            match parse_record(&value) {
                Some(stored) => return Ok(Some(stored)),
                None => self.set_aside_record(shard, &key.space, key.user.as_bytes(), &value).await?,
            }
        }
        // The user is new, or the record was lost a moment ago.
        self.check_records(shard, &key.space, Some(key)).await?;
        Ok(None)
    }

    /// Notices at once, and not only at the next renewal, if records are missing because Redis has lost data.
    pub(super) async fn check_records(&self, shard: &Shard, space: &SpaceId, missing: Option<&Key>) -> Result<()> {
        let mut script = CHECK_RECORDS.key(shard.records(space));
        script.key([&shard.spaces, &shard.epoch, &shard.wakes].as_slice()).arg(&**space);
        if let Some(key) = missing {
            script.arg(&*key.user).arg(to_json(key));
        }
        let epoch: Option<String> = self.connection.run(&script).await?;
        self.disturbed.fetch_or(epoch != shard.status.lock().epoch, Relaxed);
        Ok(())
    }

    pub(super) async fn commit_record(&self, write: &Write) -> Result<bool> {
        self.require_lease()?;
        let (change, key) = (&write.change, &write.change.key);
        let shard = self.shard(key);
        let (id, record) = (write_id_text(write.id), to_json(&change.record));
        let wake_at = if write.wake_at == Time::NEVER { String::new() } else { write.wake_at.0.to_string() };
        let rest = if write.quiet { String::new() } else { entry::rest_of(change) };
        let mut script;
        if write.guessed {
            script = CREATE.key(shard.records(&key.space));
            script.key([&shard.wakes, &shard.changes, &shard.waiting, &shard.epoch].as_slice());
            let epoch = shard.status.lock().epoch.clone().unwrap_or_default();
            script.arg((&*key.user, to_json(key), id, record, wake_at, &self.origin, rest, epoch));
        } else {
            let stream = if change.durable { &shard.changes } else { &shard.news };
            script = COMMIT.key(shard.records(&key.space));
            script
                .key([&shard.spaces, &shard.wakes, stream, &shard.waiting, &shard.epoch].as_slice())
                .arg((&*key.user, &*key.space, to_json(key), write.replaces.map(write_id_text).unwrap_or_default()))
                .arg((id, record, wake_at, &self.origin, rest, write.needs_room, change.durable));
        }
        let Some(entry) = self.connection.run::<Option<String>>(&script).await? else { return Ok(false) };
        if entry == "full" {
            self.note_memory(shard, true);
            return Err(Away("Redis is out of memory".into()));
        }
        shard.earliest_wake.fetch_min(write.wake_at.0, Relaxed);
        if change.durable {
            // If the entry's id was lost with a reply, the copy is taken for missing and queued once more.
            shard.copies.lock().push_back((entry.parse().unwrap_or_default(), change.clone()));
            shard.unread.store(true, Relaxed);
        }
        Ok(true)
    }

    pub(super) async fn forget_record(&self, key: &Key, write: WriteId) -> Result<()> {
        let shard = self.shard(key);
        let mut script = FORGET.key(shard.records(&key.space));
        self.connection
            .run(script.key(&shard.spaces).key(&shard.wakes).key(shard.metas(key)).arg((
                &*key.user,
                &*key.space,
                to_json(key),
                write_id_text(write),
            )))
            .await
    }

    pub(super) async fn records_in(&self, shard: &Shard, space: &SpaceId) -> Result<HashMap<UserId, Stored>> {
        self.require_lease()?;
        // A map, because a scan may return a field twice.
        let (mut records, mut cursor) = (HashMap::new(), 0);
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(shard.records(space)).arg(cursor).arg("COUNT").arg(SCAN_COUNT);
            let (next, found): (u64, HashMap<Vec<u8>, Vec<u8>>) = self.connection.query(&scan).await?;
            for (user, value) in found {
                match str::from_utf8(&user).ok().zip(parse_record(&value)) {
                    Some((user, stored)) => _ = records.insert(UserId::stored(user), stored),
                    None => self.set_aside_record(shard, space, &user, &value).await?,
                }
            }
            cursor = next;
            if cursor == 0 {
                self.check_records(shard, space, None).await?;
                return Ok(records);
            }
        }
    }

    pub(super) async fn spaces_in(&self, shard: &Shard) -> Result<Vec<SpaceId>> {
        let members: Vec<Vec<u8>> = self.connection.query(redis::cmd("SMEMBERS").arg(&shard.spaces)).await?;
        // This also leaves out the empty member, which shows that the set has not been lost.
        Ok(members.iter().filter_map(|member| str::from_utf8(member).ok()?.parse().ok()).collect())
    }

    pub(super) async fn all_records(&self) -> Result<Vec<(Key, Arc<Record>)>> {
        let mut all = Vec::new();
        for shard in &self.shards {
            for space in self.spaces_in(shard).await? {
                let records = self.records_in(shard, &space).await?.into_iter();
                all.extend(records.map(|(user, stored)| (Key { space: space.clone(), user }, stored.record)));
            }
        }
        Ok(all)
    }

    /// Asks only the shards in which this node's own writes, or the latest renewal, show that a deadline has come.
    pub(super) async fn claim_wakes(&self, now: Time) -> Result<Vec<Key>> {
        let due = self.shards.iter().filter(|shard| shard.earliest_wake.load(Relaxed) <= now.0);
        let claims = due.map(|shard| async move {
            shard.earliest_wake.store(Time::NEVER.0, Relaxed);
            let mut script = CLAIM.key(&shard.wakes);
            let (members, earliest): (Vec<Vec<u8>>, Option<f64>) =
                self.connection.run(script.arg((now.0, (now + CLAIM_LASTS).0, CLAIMS_PER_SHARD))).await?;
            shard.earliest_wake.fetch_min(earliest.map_or(Time::NEVER.0, |at| at as i64), Relaxed);
            let mut keys = Vec::new();
            for member in members {
                // Under another spelling, or in another shard, the deadline could never be moved or removed.
                let as_written = |key: &Key| to_json(key).as_bytes() == member && self.shard(key).wakes == shard.wakes;
                match serde_json::from_slice(&member).ok().filter(as_written) {
                    Some(key) => keys.push(key),
                    None => self.set_aside_deadline(shard, &member).await?,
                }
            }
            Result::Ok(keys)
        });
        Ok(try_join_all(claims).await?.concat())
    }
}
