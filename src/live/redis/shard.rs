//! A shard: its keys, which share one hash tag, and what this node knows of it.

use std::{
    collections::VecDeque,
    fmt,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicU64},
    },
};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    directory::{AssignmentId, Key, SpaceId},
    live::error::{Away, Result},
    presence::Change,
};

pub struct Shard {
    tag: String,
    /// A set of the spaces that have records here.
    pub spaces: String,
    /// A sorted set of records, by when each must next be woken.
    pub wakes: String,
    /// A stream, read by the consumer group `history` and tailed by every node.
    pub changes: String,
    /// A stream of what history does not need, which is only tailed: `meta`, messages, and changes such as doubt.
    pub news: String,
    /// How many of the stream's entries are unacknowledged.
    pub waiting: String,
    /// Names the node that is writing the stream's entries to history. No other may read them meanwhile.
    pub read_lock: String,
    /// A random value, replaced whenever the shard is found to have lost data.
    pub epoch: String,

    pub status: Mutex<ShardStatus>,
    /// The last entry of `news` and of `changes` that this node has acted on. `None` while it is not following them.
    pub followed: watch::Sender<Option<[EntryId; 2]>>,
    /// Copies of this node's changes, oldest first. Each is kept until history has it, in case Redis loses the entry.
    pub copies: Mutex<VecDeque<(EntryId, Arc<Change>)>>,
    /// Whether there may be entries for history. Idle shards are not polled.
    pub unread: AtomicBool,
    pub backlog: AtomicU64,
    /// The earliest deadline that this node knows of. Redis is not asked for due ones before then.
    pub earliest_wake: AtomicI64,
    /// Whether the shard's Redis is over `maxmemory`. On Redis Cluster, each master has its own.
    pub out_of_memory: AtomicBool,
    /// Set from a loss of data until this node has rebuilt `wakes`, and `spaces`.
    pub may_lack_deadlines: AtomicBool,
    pub may_lack_spaces: AtomicBool,
}

/// What the latest renewal found.
#[derive(Default)]
pub struct ShardStatus {
    pub epoch: Option<String>,
    /// Entries before this one are acknowledged.
    pub unwritten: EntryId,
    pub deadlines: u64,
}

impl Shard {
    pub fn new(prefix: &str, number: u16) -> Self {
        let tag = format!("{{{prefix}:{number}}}");
        let [spaces, wakes, changes, news, waiting, read_lock, epoch] =
            ["spaces", "wakes", "changes", "news", "waiting", "turn", "epoch"].map(|name| format!("{tag}:{name}"));
        let (status, copies, backlog, earliest_wake) = Default::default();
        Self {
            tag,
            spaces,
            wakes,
            changes,
            news,
            waiting,
            read_lock,
            epoch,
            status,
            followed: watch::Sender::new(None),
            copies,
            unread: true.into(),
            backlog,
            earliest_wake,
            out_of_memory: false.into(),
            may_lack_deadlines: false.into(),
            may_lack_spaces: false.into(),
        }
    }

    /// A hash from each user to the id of their latest write, followed by their record.
    pub fn records(&self, space: &SpaceId) -> String {
        format!("{}:records:{space}", self.tag)
    }

    pub fn claim(&self, space: &SpaceId, id: &AssignmentId) -> String {
        format!("{}:claim:{}", self.tag, to_json(&(space, id)))
    }

    /// Marks a message as published.
    pub fn published(&self, number: u64) -> String {
        format!("{}:published:{number}", self.tag)
    }

    /// A hash of what the user's sessions have set in their rooms.
    pub fn metas(&self, key: &Key) -> String {
        format!("{}:meta:{}", self.tag, to_json(&(&key.space, &key.user)))
    }
}

/// A stream entry's id. The default, `0-0`, sorts first and stands for an unknown id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId(u64, u64);

impl FromStr for EntryId {
    type Err = Away;

    fn from_str(text: &str) -> Result<Self> {
        let parts =
            text.split_once('-').and_then(|(ms, sequence)| Some(Self(ms.parse().ok()?, sequence.parse().ok()?)));
        parts.ok_or_else(|| unreadable("a stream id"))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.0, self.1)
    }
}

pub fn unreadable(what: impl fmt::Display) -> Away {
    Away(format!("Redis holds something unreadable: {what}"))
}

pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("records and changes have only string keys")
}
