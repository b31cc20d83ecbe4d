//! What can happen to a user, and what the rules can answer.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    change::OpenPeriod,
    client::Client,
    ids::{ConnectionId, NodeId, PeriodId, SessionId},
    record::End,
    room::{Grants, Meta, ROOMS_PER_SESSION, ROOMS_PER_USER},
    status::Choice,
};
use crate::{
    directory::{Profile, RoomId, Status, UserId},
    time::Time,
};

/// Applying an input twice does no more than applying it once, so a commit whose answer was lost can be tried again.
#[derive(Clone, Debug)]
pub enum Input {
    /// A `hello` or an HTTP heartbeat.
    Attach(Box<Attach>),
    /// A visitor's view is still open.
    Beat {
        connection: ConnectionId,
        idle: Option<Duration>,
    },
    Activity {
        connection: ConnectionId,
        last_input: Time,
    },
    /// A socket's ping went unanswered, or life was proved again.
    Doubt {
        connection: ConnectionId,
        in_doubt: bool,
    },
    /// The connection is gone. A logout or a kick ends its session at once; any other reason starts its grace.
    Drop {
        connection: ConnectionId,
        end: End,
    },
    Kick,
    /// A connection showed a new token.
    Refresh {
        connection: ConnectionId,
        claims: Box<Profile>,
        grants: Grants,
    },
    Join {
        connection: ConnectionId,
        room: RoomId,
        meta: Option<Meta>,
    },
    Leave {
        connection: ConnectionId,
        room: RoomId,
    },
    /// `by` is `None` for the API key.
    SetStatus {
        choice: Choice,
        lasts: Option<Duration>,
        by: Option<UserId>,
    },
    /// The space's statuses were redefined.
    Statuses(Arc<[Status]>),
    /// An admin changed the user's directory entry.
    Directory(Box<Profile>),
    /// An import says that the user was online until then.
    Seen(Time),
    /// The user is being erased, and has been kicked.
    Erase,
    /// A node is gone, and was last known to be alive at `alive_at`.
    NodeLost {
        node: NodeId,
        alive_at: Time,
    },
    /// The whole service was down.
    Restart(Arc<Outage>),
    /// History has this end, or is about to. If the record still has the period, `next` takes its place.
    Ended {
        period: PeriodId,
        end: End,
        next: PeriodId,
    },
    /// What history holds open, though it has every change up to the record's `version`.
    Restate {
        version: u64,
        open: Option<Box<OpenPeriod>>,
    },
    /// Only time has passed.
    Tick,
}

#[derive(Clone, Debug)]
pub struct Attach {
    /// The session to resume, if it has not ended.
    pub session: Option<SessionId>,
    /// The HTTP connection that this heartbeat continues.
    pub continues: Option<ConnectionId>,
    /// The ids to use if a session or a connection has to be made.
    pub new: Attached,
    pub client: Arc<Client>,
    pub idle: Option<Duration>,
    pub claims: Profile,
    pub grants: Grants,
    /// If given, exactly the rooms that the session is in.
    pub rooms: Option<BTreeMap<RoomId, Option<Meta>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attached {
    pub session: SessionId,
    pub connection: ConnectionId,
}

/// A socket that is open on the node that applies the rules, with input that the record may not have seen.
#[derive(Clone, Copy, Debug)]
pub struct LocalSocket {
    pub connection: ConnectionId,
    pub last_input: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    /// Each earlier node's last sign of life.
    pub signs_of_life: BTreeMap<NodeId, Time>,
    pub back_at: Time,
}

impl Outage {
    pub fn began_at(&self) -> Time {
        self.signs_of_life.values().copied().max().unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this user already has the {0} sessions that limits.sessions_per_user allows")]
    TooManySessions(usize),
    #[error("a session may be in {ROOMS_PER_SESSION} rooms, and a user's sessions in {ROOMS_PER_USER} together")]
    TooManyRooms,
    #[error("this connection was replaced or has left; attach again without `connection`")]
    Detached,
    #[error("this session was disconnected by a supervisor")]
    Kicked,
}
