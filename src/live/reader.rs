//! Reads users' records without changing them, so without going through their actors.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::{
    error::Result,
    rosters::SharedRoster,
    store::{Store, Stored},
};
use crate::{
    clock::Clock,
    directory::{Key, SpaceId, UserId},
    history::{self, Archive, StoredUser},
    presence::{Input, Record, RuleContext, Timings, apply},
    time::Time,
};

/// How long to wait for history before going on without it.
pub const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct RecordReader {
    pub clock: Arc<Clock>,
    pub timings: Timings,
    pub store: Arc<dyn Store>,
    pub archive: Arc<dyn Archive>,
}

impl RecordReader {
    pub async fn record(&self, space: &SpaceId, user: &UserId) -> Result<Arc<Record>> {
        let found = self.records(space, std::slice::from_ref(user)).await?;
        Ok(found.into_iter().next().map(|(_, record)| record).unwrap_or_default())
    }

    /// The record of each of `users`, from the live store or else from history; a blank one for anyone unknown.
    pub async fn records(&self, space: &SpaceId, users: &[UserId]) -> Result<Vec<(UserId, Arc<Record>)>> {
        let keys: Vec<Key> = users.iter().map(|user| Key { space: space.clone(), user: user.clone() }).collect();
        let live = try_join_all(keys.iter().map(|key| self.store.load(key))).await?;
        let missing: Vec<Key> =
            keys.iter().zip(&live).filter(|(_, live)| live.is_none()).map(|(key, _)| key.clone()).collect();
        let found = timeout(LOOKUP_TIMEOUT, self.archive.find(&missing)).await;
        let mut stored = found.ok().and_then(|found| found.ok()).unwrap_or_default();
        let record = |(key, live): (Key, Option<Stored>)| {
            let record =
                live.map_or_else(|| self.as_of_now(&key, stored.remove(&key).unwrap_or_default()), |live| live.record);
            (key.user, record)
        };
        Ok(keys.into_iter().zip(live).map(record).collect())
    }

    /// As [`Self::records`], for many users: it takes the live records from their roster, and fails if history does.
    pub async fn records_in(
        &self,
        roster: &SharedRoster,
        space: &SpaceId,
        users: &[&UserId],
    ) -> history::Result<BTreeMap<UserId, Arc<Record>>> {
        let mut records = roster.ask(|roster| {
            BTreeMap::from_iter(
                users.iter().filter_map(|user| Some((UserId::clone(user), roster.record(user)?.clone()))),
            )
        });
        let missing = users.iter().filter(|user| !records.contains_key(**user));
        let missing = Vec::from_iter(missing.map(|user| Key { space: space.clone(), user: UserId::clone(user) }));
        if !missing.is_empty() {
            let stored = self.archive.find(&missing).await?.into_iter();
            records.extend(stored.map(|(key, stored)| (key.user.clone(), self.as_of_now(&key, stored))));
        }
        Ok(records)
    }

    /// A stored record with today's directory entry, and any status that has run out meanwhile.
    fn as_of_now(&self, key: &Key, StoredUser { profile, record, .. }: StoredUser) -> Arc<Record> {
        let mut record = record.unwrap_or_default();
        record.profile = profile;
        if record.is_online() {
            return Arc::new(record);
        }
        let mut current =
            Arc::unwrap_or_clone(apply(&record, &Input::Tick, self.rule_context(key, self.clock.now())).change.record);
        current.version = record.version;
        Arc::new(current)
    }

    /// For rules that run with no socket on this node and no trouble with the store.
    pub fn rule_context<'a>(&'a self, key: &'a Key, now: Time) -> RuleContext<'a> {
        RuleContext {
            key,
            now,
            timings: &self.timings,
            node: self.store.node(),
            held: &[],
            directory: None,
            lost_at: None,
            unchecked_since: None,
            blind: None,
            watched_until: Time::NEVER,
            frozen: self.clock.last_freeze(),
        }
    }
}
