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
pub const KEEP_ENTRIES_FOR: Duration = Duration::from_secs(5);

pub struct Redis {
    pub(super) settings: settings::Redis,
    pub(super) dialer: Dialer,
    pub(super) connection: SharedConnection,
    pub(super) shards: Vec<Shard>,
    /// Names this process in stream entries and read locks. Unlike `node`, it never changes.
    pub(super) origin: String,
    pub(super) node: Mutex<NodeId>,
    pub(super) info: RwLock<NodeInfo>,
    /// Whether this node has given up its lease because it conflicts with the rest of the cluster.
    pub(super) excluded: AtomicBool,
    pub(super) renewal_failed: AtomicBool,
    /// Whether deadlines may be claimed: this node has a lease, and no node is restoring its users.
    pub(super) reaping: AtomicBool,
    /// Whether Redis may have lost data, or this node missed some, since the latest renewal. The next one reports it.
    pub(super) disturbed: AtomicBool,
    pub(super) renewed_at: RwLock<Instant>,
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
            renewed_at: RwLock::new(Instant::now()),
            taken: Mutex::new(Taken::new(settings.shards.get().into())),
            settings: settings.clone(),
            backlog_bytes,
        }))
    }

    /// Every node, of every release, must choose the same shard for a key.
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

/// What the writer has taken from the queue and not yet acknowledged.
pub struct Taken {
    /// This node's sign of life. It does not go through Redis, but joins the next batch.
    pub alive: Option<Entry>,
    pub(super) shards: Vec<TakenFromShard>,
}

#[derive(Clone, Default)]
pub struct TakenFromShard {
    pub(super) ids: Vec<String>,
    /// When `ids` were read, if the shard had no further entries then.
    pub(super) all_at: Option<Time>,
    /// Everything that the shard was given before this time is in the database.
    pub(super) written_until: Time,
}

impl Taken {
    pub fn new(shards: usize) -> Self {
        Self { alive: None, shards: vec![TakenFromShard::default(); shards] }
    }
}
