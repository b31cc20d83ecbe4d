//! What a user's actor is asked to do, what it answers, and what it tells its sockets.

use std::sync::Arc;

use actix::{Message, Recipient};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::pending_ends::PendingEnd;
use crate::{
    directory::Space,
    live::{self, Notice},
    presence::{
        Assignment, Attach, Attached, ConnectionId, Input, MetaPatch, NoticeId, Record, Refusal, RoomMessage,
        SessionFate, SessionId,
    },
    time::Time,
};

pub enum Task {
    Apply(Input),
    /// Attaches a socket, and supervises it from then on.
    Adopt(Box<Attach>, Recipient<SocketCommand>),
    /// Applies an input only if the live store has this user.
    Amend(Input),
    /// Applies an input to the newest copy of the record, and sees that the live store has it.
    Restore(Input, Option<Backup>),
    /// The reaper has claimed this record's deadline.
    Wake,
    /// A held socket may have turned idle or unattended.
    TimerFired,
    Notify(Arc<Notice>, Arc<Space>),
    /// Merges keys into a socket's `meta`.
    Patch(Box<MetaPatch>),
    /// Counts a message against the user's rate, and passes it to the room's watchers.
    Send(Box<RoomMessage>),
}

/// A copy of a record from outside the live store.
#[derive(Clone, PartialEq)]
pub enum Backup {
    /// Just read from history, which need not be asked again.
    FromHistory(Box<Record>),
    /// From a change that this node made and the live store lost.
    FromChange(Arc<Record>),
}

#[derive(Message)]
#[rtype("()")]
pub struct Job {
    pub task: Task,
    pub at: Time,
    pub reply: Option<oneshot::Sender<Answer>>,
    pub pending_end: Option<PendingEnd>,
}

impl Job {
    /// A full mailbox still takes a socket's own reports: they are few, and losing one would leave a ghost.
    pub fn is_vital(&self) -> bool {
        self.reply.is_none()
            && matches!(self.task, Task::Apply(Input::Drop { .. } | Input::Doubt { .. }) | Task::TimerFired)
    }
}

/// What a socket is told to do.
#[derive(Message)]
#[rtype("()")]
pub enum SocketCommand {
    /// Its session is no longer attached to it.
    Close(SessionFate),
    Notice(Arc<Notice>),
    /// One of its user's assignments has taken a step.
    Assignment(Arc<Assignment>),
    /// Its user may have been disabled or revoked.
    Recheck,
    /// Its new token was refused by `limits.changes_per_minute`.
    OverRate,
    /// The node is stopping.
    Restart,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("too many requests are waiting; try later")]
    Crowded,
    #[error("too much history is waiting for the database; try later")]
    Backlog,
    #[error("Redis is out of memory; try later")]
    OutOfMemory,
    #[error("the live store does not answer; try later")]
    Unavailable,
}

impl Failure {
    pub fn is_over_rate(&self) -> bool {
        matches!(self, Self::Refused(Refusal::TooManyChanges { .. }))
    }
}

impl From<live::Away> for Failure {
    fn from(_: live::Away) -> Self {
        Self::Unavailable
    }
}

/// The record after an input, and the session if the input attached one.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    pub record: Arc<Record>,
    pub attached: Option<Attached>,
    /// How many spans started.
    pub new_spans: usize,
    /// Those that were waiting for the attached session.
    pub notices: Vec<NoticeId>,
}

pub type Answer = Result<Applied, Failure>;

/// Ids that sort by time, which keeps inserts at the end of their index.
pub fn fresh_ids() -> Attached {
    Attached { session: SessionId(Uuid::now_v7()), connection: ConnectionId(Uuid::now_v7()) }
}
