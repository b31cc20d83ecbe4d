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
use serde::de::DeserializeOwned;

use crate::{
    directory::SpaceId,
    live::error::{Away, Result},
    presence::Change,
};

pub struct Shard {
    tag: String,
    /// A set of the spaces that have records here.
    pub spaces: String,
    /// A sorted set of records, by when they want waking.
    pub wakes: String,
    /// A stream, read by the consumer group `history` and tailed by every node.
    pub changes: String,
    /// How many of its entries are unacknowledged.
    pub waiting: String,
    /// The node that is writing its entries to history.
    pub turn: String,
    /// A random value, set when the shard is found empty.
    pub epoch: String,

    pub seen: Mutex<Seen>,
    /// This node's changes, oldest first, until they are known to be in history.
    pub kept: Mutex<VecDeque<(EntryId, Arc<Change>)>>,
    /// Whether there may be entries for history. Idle shards are not polled.
    pub unread: AtomicBool,
    pub backlog: AtomicU64,
    /// No deadline that this node knows of comes sooner.
    pub earliest_wake: AtomicI64,
}

/// As of the latest renewal.
#[derive(Default)]
pub struct Seen {
    pub epoch: Option<String>,
    /// Entries before this one are acknowledged.
    pub unwritten: EntryId,
    pub deadlines: u64,
}

impl Shard {
    pub fn new(prefix: &str, number: u16) -> Self {
        let tag = format!("{{{prefix}:{number}}}");
        let [spaces, wakes, changes, waiting, turn, epoch] =
            ["spaces", "wakes", "changes", "waiting", "turn", "epoch"].map(|name| format!("{tag}:{name}"));
        let (seen, kept, backlog, earliest_wake) = Default::default();
        Self {
            tag,
            spaces,
            wakes,
            changes,
            waiting,
            turn,
            epoch,
            seen,
            kept,
            unread: true.into(),
            backlog,
            earliest_wake,
        }
    }

    /// A hash from each user to the id of their latest write, followed by their record.
    pub fn records(&self, space: &SpaceId) -> String {
        format!("{}:records:{space}", self.tag)
    }
}

/// A stream entry's id. The default is before all others, and is no entry's.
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

/// An entry as Redis gives it: its id, then `origin`, the process that added it, and `change` or `signal` with JSON.
pub type RawEntry = (String, Option<Vec<String>>);

pub fn unreadable(what: impl fmt::Display) -> Away {
    Away(format!("Redis holds something unreadable: {what}"))
}

pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("records and changes have only string keys")
}

/// The entry's JSON, if it is of this kind.
pub fn entry_json<'a>((_, fields): &'a RawEntry, kind: &str) -> Option<&'a str> {
    match fields.as_deref()? {
        [_, _, found, json] if found == kind => Some(json),
        _ => None,
    }
}

/// The entry's value, if it is of this kind. One that cannot be parsed is logged and skipped, so it blocks nothing.
pub fn read_entry<T: DeserializeOwned>(entry: &RawEntry, kind: &str) -> Option<T> {
    let value = serde_json::from_str(entry_json(entry, kind)?);
    value.inspect_err(|error| tracing::error!(id = entry.0, %error, "a stream entry cannot be read")).ok()
}
