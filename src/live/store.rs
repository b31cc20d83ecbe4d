//! The interface of a live store.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{claim::Claim, error::Result, notices::NoticeContent, queue::Queue, signal::Signal};
use crate::{
    directory::{AssignmentId, Key, RoomId, SpaceId},
    presence::{Change, MetaChange, MetaEdit, NodeId, NoticeId, Record, RoomMessage, RoomMetas, roster::Member},
    time::Time,
};

/// A claimed deadline that has not been dealt with by then is claimed again.
pub const CLAIM_LASTS: Duration = Duration::from_secs(2);

/// A random id for each write. Versions would not do, since two nodes can make the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteId(pub u64);

#[derive(Clone, Debug)]
pub struct Stored {
    pub record: Arc<Record>,
    pub write: WriteId,
}

pub struct Write {
    pub id: WriteId,
    /// The write that the change was made from; `None` if the store had no record.
    pub replaces: Option<WriteId>,
    /// Whether the writer has not read the record, and only guesses that there is none. A store that has any doubt
    /// may then report a conflict.
    pub guessed: bool,
    pub change: Arc<Change>,
    /// Whether only timestamps changed. Such a write is neither queued nor sent to other nodes.
    pub quiet: bool,
    /// Whether it brings a user online. A store that is out of memory refuses only these writes, so that it stays true
    /// for those who are online, and can shrink as they leave.
    pub needs_room: bool,
    pub wake_at: Time,
}

#[async_trait]
pub trait Store: Queue {
    /// This node's present identity.
    fn node(&self) -> NodeId;

    /// Whether records may have been rolled back, and no renewal of the lease has reported it yet.
    fn is_disturbed(&self) -> bool {
        false
    }

    fn is_out_of_memory(&self) -> bool {
        false
    }

    /// Whether it is certain, without asking anyone, that the store has no record.
    fn is_vacant(&self) -> bool {
        false
    }

    /// Whether a read costs a round trip, so that it pays to guess that a record is missing.
    fn is_remote(&self) -> bool {
        true
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored>>;

    /// False if another write came first. After an error, the same write may be tried again.
    async fn commit(&self, write: &Write) -> Result<bool>;

    /// Removes a record, and any `meta` that is left of its user, unless it was written since.
    async fn forget(&self, key: &Key, write: WriteId) -> Result<()>;

    /// Every record of a space, in no order: the online users, and those who have not been offline for long.
    async fn records_of(&self, space: &SpaceId) -> Result<Vec<Member>>;

    /// Waits until this node has acted on every change that other nodes have committed. False if it may have missed
    /// some, or the store may have lost some.
    async fn catch_up(&self, _space: &SpaceId) -> Result<bool> {
        Ok(true)
    }

    /// Edits sessions' `meta`, and tells the other nodes. The result has the edits that did anything.
    async fn edit_metas(&self, key: &Key, edits: Vec<MetaEdit>) -> Result<MetaChange>;

    /// What the sessions of each of `members` have set in the room.
    async fn metas(&self, space: &SpaceId, room: &RoomId, members: &[Member]) -> Result<Vec<RoomMetas>>;

    /// Passes a message to the other nodes, at most once.
    async fn publish(&self, message: &RoomMessage) -> Result<()>;

    /// Keeps what a notice says for a while, once for all its recipients.
    async fn keep_notice(&self, id: NoticeId, content: &NoticeContent, lasts: Duration) -> Result<()>;

    /// Those of these notices that are still kept, in the same order.
    async fn notices(&self, ids: &[NoticeId]) -> Result<Vec<NoticeContent>>;

    /// Stores the claim unless the work has one. Returns the claim that it then has.
    async fn claim_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<Claim>;

    /// Removes the work's claim if it is this one.
    async fn release_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<()>;

    /// Claims some of the records whose wake time has come.
    async fn claim_due(&self, now: Time) -> Result<Vec<Key>>;

    /// Waits for as long as the store knows that no claim would find anything. A shared store never knows.
    async fn until_due(&self, _now: Time) {}

    /// Sends a signal to the other nodes.
    async fn broadcast(&self, signal: &Signal) -> Result<()>;

    /// About how many records have a deadline, in all spaces. Every visitor's has.
    fn records(&self) -> u64;
}
