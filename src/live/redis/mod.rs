//! The live store that many nodes share.
//!
//! Keys are sharded by a hash of space and user. Each script in `scripts/` touches one shard, so all of it works on
//! Redis Cluster; none of them knows a rule of presence.

mod lease;
mod link;
mod queue;
mod records;
mod shard;
mod tail;

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use link::{Dialer, Link};
use parking_lot::{Mutex, RwLock};
use redis::Script;
use shard::{EntryId, Shard, to_json};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Backlog, Result, Signal, Store, Stored, Write, WriteId};
use crate::{
    history::Entry,
    presence::{Key, NodeId, Record, SpaceId, Time, UserId},
    settings,
};

/// How long an acknowledged entry stays in its stream, for the nodes that tail it.
const ENTRIES_STAY: Duration = Duration::from_secs(5);
/// With no renewal for this long, Redis or this node has stalled, even though no command has timed out.
const OVERDUE: Duration = Duration::from_millis(1500);
/// What `limits.backlog` reckons an entry to take.
const ENTRY_BYTES: u64 = 2048;

macro_rules! scripts {
    ($($name:ident = $file:literal),* $(,)?) => {$(
        static $name: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!(concat!("scripts/", $file))));
    )*};
}

scripts! {
    APPEND = "append.lua",
    CLAIM = "claim.lua",
    COMMIT = "commit.lua",
    FORGET = "forget.lua",
    MISSING = "missing.lua",
    RELEASE = "release.lua",
    RENEW = "renew.lua",
    TAKE = "take.lua",
    TEND = "tend.lua",
}

pub struct Redis {
    settings: settings::Redis,
    dialer: Dialer,
    link: Link,
    shards: Vec<Shard>,
    /// Names this process in entries and turns. Unlike `node`, it never changes.
    origin: String,
    node: Mutex<NodeId>,
    /// Whether the lease is good and no node is restoring.
    reaping: AtomicBool,
    /// Whether anything may have been lost or missed since the latest renewal reported.
    disturbed: AtomicBool,
    renewed: RwLock<Instant>,
    taken: Mutex<queue::Taken>,
    backlog_bytes: u64,
}

impl Redis {
    /// It connects with the first renewal.
    pub fn new(settings: &settings::Redis, backlog_bytes: u64) -> Result<Arc<Self>> {
        let node = NodeId(Uuid::now_v7());
        Ok(Arc::new(Self {
            dialer: Dialer::new(settings)?,
            link: Link::default(),
            shards: (0..settings.shards.get()).map(|number| Shard::new(&settings.prefix, number)).collect(),
            origin: node.to_string(),
            node: Mutex::new(node),
            reaping: AtomicBool::new(false),
            disturbed: AtomicBool::new(false),
            renewed: RwLock::new(Instant::now()),
            taken: Mutex::new(queue::Taken::new(settings.shards.get().into())),
            settings: settings.clone(),
            backlog_bytes,
        }))
    }

    /// The same on every node, in every release.
    fn shard(&self, key: &Key) -> &Shard {
        let hash = crc32fast::hash(&[key.space.as_bytes(), key.user.as_bytes()].join(&0));
        &self.shards[hash as usize % self.shards.len()]
    }

    async fn append(&self, shard: &Shard, kind: &str, json: String) -> Result<EntryId> {
        let id: String =
            self.link.run(APPEND.key(&shard.changes).key(&shard.waiting).arg(&self.origin).arg(kind).arg(json)).await?;
        shard.unread.store(true, Relaxed);
        id.parse()
    }
}

#[async_trait]
impl Store for Redis {
    fn node(&self) -> NodeId {
        *self.node.lock()
    }

    fn is_disturbed(&self) -> bool {
        self.disturbed.load(Relaxed) || self.renewed.read().elapsed() > OVERDUE.max(self.settings.lease / 4)
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored>> {
        self.load_record(key).await
    }

    async fn commit(&self, write: &Write) -> Result<bool> {
        self.commit_record(write).await
    }

    async fn forget(&self, key: &Key, write: WriteId) -> Result<()> {
        self.forget_record(key, write).await
    }

    async fn roster(&self, space: &SpaceId) -> Result<Vec<(UserId, Arc<Record>)>> {
        let shards = futures_util::future::try_join_all(self.shards.iter().map(|shard| self.records_in(shard, space)));
        Ok(shards.await?.concat())
    }

    async fn claim_due(&self, now: Time) -> Result<Vec<Key>> {
        if self.reaping.load(Relaxed) && !self.is_disturbed() { self.claim_wakes(now).await } else { Ok(Vec::new()) }
    }

    async fn broadcast(&self, signal: &Signal) -> Result<()> {
        self.append(&self.shards[0], "signal", to_json(signal)).await.map(drop)
    }

    async fn note_alive(&self, at: Time) {
        self.taken.lock().alive = Some(Entry::Alive { node: self.node(), at });
    }

    async fn take(&self, now: Time) -> Result<Vec<Entry>> {
        Ok(self.take_entries(now).await)
    }

    async fn acknowledge(&self) -> Result<Time> {
        self.release_entries(true).await
    }

    async fn postpone(&self) -> Result<()> {
        self.release_entries(false).await.map(drop)
    }

    fn backlog(&self) -> Backlog {
        let changes = self.shards.iter().map(|shard| shard.backlog.load(Relaxed)).sum();
        Backlog { changes, full: changes * ENTRY_BYTES > self.backlog_bytes }
    }

    fn records(&self) -> u64 {
        self.shards.iter().map(|shard| shard.seen.lock().deadlines).sum()
    }
}
