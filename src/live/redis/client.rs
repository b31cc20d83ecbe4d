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
    node_info::NodeInfo,
    scripts::APPEND,
    shard::{EntryId, Shard},
};
use crate::{
    directory::Key,
    ledger::Entry,
    live::error::{Away, Result},
    presence::NodeId,
    settings,
    time::Time,
};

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
    pub(super) info: RwLock<NodeInfo>,
    /// Whether this node has given up its lease because it conflicts with the rest of the cluster.
    pub(super) excluded: AtomicBool,
    pub(super) renewal_failed: AtomicBool,
    /// Whether the lease is good and no node is restoring.
    pub(super) reaping: AtomicBool,
    /// Whether anything may have been lost or missed since the latest renewal reported.
    pub(super) disturbed: AtomicBool,
    pub(super) renewed: RwLock<Instant>,
    pub(super) taken: Mutex<Taken>,
    pub(super) backlog_bytes: u64,
}

impl Redis {
    /// It connects when the node joins.
    pub fn new(settings: &settings::Redis, backlog_bytes: u64) -> Result<Arc<Self>> {
        let node = NodeId(Uuid::now_v7());
        Ok(Arc::new(Self {
            dialer: Dialer::new(settings)?,
            connection: SharedConnection::default(),
            shards: (0..settings.shards.get()).map(|number| Shard::new(&settings.prefix, number)).collect(),
            origin: node.to_string(),
            node: Mutex::new(node),
            info: RwLock::default(),
            excluded: AtomicBool::new(false),
            renewal_failed: AtomicBool::new(false),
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

    /// A key that belongs to no shard.
    pub(super) fn shared_key(&self, name: &str) -> String {
        format!("{{{}}}:{name}", self.settings.prefix)
    }

    /// A Redis that refuses writes, such as a replica or one whose disk is full, still answers reads. Its records are
    /// then out of date, so nothing uses them until a renewal has succeeded.
    pub(super) fn require_lease(&self) -> Result<()> {
        if self.renewal_failed.load(Relaxed) { Err(Away("this node has no lease in Redis".into())) } else { Ok(()) }
    }

    pub(super) fn is_any_shard_full(&self) -> bool {
        self.shards.iter().any(|shard| shard.out_of_memory.load(Relaxed))
    }

    pub(super) fn note_memory(&self, shard: &Shard, full: bool) {
        if full && !self.is_any_shard_full() {
            tracing::warn!("Redis is out of memory, so nobody can come online; raise maxmemory, or free some");
        }
        shard.out_of_memory.store(full, Relaxed);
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
