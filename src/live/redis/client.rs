//! This node's connection to Redis, and what it remembers between commands.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use tokio::time::Instant;
use uuid::Uuid;

use super::{
    connection::{Dialer, SharedConnection},
    scripts::APPEND,
    shard::{EntryId, Shard},
};
use crate::{directory::Key, ledger::Entry, live::error::Result, presence::NodeId, settings, time::Time};

/// How long an acknowledged entry stays in its stream, for the nodes that tail it.
pub const ENTRIES_STAY: Duration = Duration::from_secs(5);

pub struct Redis {
    pub(super) settings: settings::Redis,
    pub(super) dialer: Dialer,
    pub(super) connection: SharedConnection,
    pub(super) shards: Vec<Shard>,
    /// Names this process in entries and turns. Unlike `node`, it never changes.
    pub(super) origin: String,
    pub(super) node: Mutex<NodeId>,
    /// Whether the lease is good and no node is restoring.
    pub(super) reaping: AtomicBool,
    /// Whether anything may have been lost or missed since the latest renewal reported.
    pub(super) disturbed: AtomicBool,
    pub(super) renewed: RwLock<Instant>,
    pub(super) taken: Mutex<Taken>,
    pub(super) backlog_bytes: u64,
}

impl Redis {
    /// It connects with the first renewal.
    pub fn new(settings: &settings::Redis, backlog_bytes: u64) -> Result<Arc<Self>> {
        let node = NodeId(Uuid::now_v7());
        Ok(Arc::new(Self {
            dialer: Dialer::new(settings)?,
            connection: SharedConnection::default(),
            shards: (0..settings.shards.get()).map(|number| Shard::new(&settings.prefix, number)).collect(),
            origin: node.to_string(),
            node: Mutex::new(node),
            reaping: AtomicBool::new(false),
            disturbed: AtomicBool::new(false),
            renewed: RwLock::new(Instant::now()),
            taken: Mutex::new(Taken::new(settings.shards.get().into())),
            settings: settings.clone(),
            backlog_bytes,
        }))
    }

    /// The same on every node, in every release.
    pub(super) fn shard(&self, key: &Key) -> &Shard {
        let hash = crc32fast::hash(&[key.space.as_bytes(), key.user.as_bytes()].join(&0));
        &self.shards[hash as usize % self.shards.len()]
    }

    pub(super) async fn append(&self, shard: &Shard, kind: &str, json: String) -> Result<EntryId> {
        let id: String = self
            .connection
            .run(APPEND.key(&shard.changes).key(&shard.waiting).arg(&self.origin).arg(kind).arg(json))
            .await?;
        shard.unread.store(true, Relaxed);
        id.parse()
    }
}

pub struct Taken {
    pub alive: Option<Entry>,
    pub(super) shards: Vec<FromShard>,
}

#[derive(Clone, Default)]
pub struct FromShard {
    pub(super) ids: Vec<String>,
    /// Set if `ids` were all that the shard had at this time.
    pub(super) all_at: Option<Time>,
    pub(super) written_until: Time,
}

impl Taken {
    pub fn new(shards: usize) -> Self {
        Self { alive: None, shards: vec![FromShard::default(); shards] }
    }
}
