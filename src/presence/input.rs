//! The inputs to the rules (everything that can happen to a user), and the reasons for which one can be refused.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    assignment::{Assignment, AssignmentEndReason},
    change::OpenPeriod,
    client::{Client, Viewed},
    ids::{ConnectionId, NodeId, NoticeId, OfferId, PeriodId, SessionId},
    json::TooLarge,
    meta::Meta,
    record::{End, Record},
    room::{Grants, ROOMS_PER_SESSION, ROOMS_PER_USER},
    status::Choice,
};
use crate::{
    directory::{
        AssignmentId, ChannelId, DepartmentId, Policy, Profile, Role, RoomId, SessionName, Skills, Status, UserId,
    },
    time::Time,
};

/// Something that happened to a user. Inputs are idempotent, so a commit can be retried if its reply was lost.
#[derive(Clone, Debug)]
pub enum Input {
    /// A `hello` or an HTTP heartbeat.
    Attach(Box<Attach>),
    /// A backend starts or renews a session for the user.
    Renew(Box<Renewal>),
    /// A backend ends its session.
    Release(SessionName),
    /// Gives the user an assignment, if they can still take it.
    Offer(Arc<Offer>),
    Accept(OfferId),
    EndAssignment {
        offer: OfferId,
        reason: AssignmentEndReason,
    },
    /// Refuses from now on the offers that were made with this `fence`, since their node may have died or stalled.
    Fence(u64),
    /// A heartbeat from a site visitor: their page view is still open.
    Beat {
        connection: ConnectionId,
        idle: Option<Duration>,
    },
    /// A visitor's page has been redirected, or has set its title. The view keeps its referrer and address.
    Revise {
        connection: ConnectionId,
        viewed: Box<Viewed>,
    },
    /// The client reported keyboard or pointer input.
    Activity {
        connection: ConnectionId,
        last_input: Time,
    },
    /// A socket's ping went unanswered, and it was last heard from at `silent_since`. With `None`, it was heard from
    /// again after such a silence, or after this node was frozen.
    Doubt {
        connection: ConnectionId,
        silent_since: Option<Time>,
    },
    /// The connection is gone. A logout or a kick ends its session at once; any other reason starts its grace.
    Drop {
        connection: ConnectionId,
        end: End,
    },
    /// Ends every session, and refuses from now on a client that names one from before.
    Kick,
    /// The user has used an admin's token without going online with it. Only a token whose [`TokenRole::issued`] is at
    /// least this can demote them.
    ActedAsAdmin(i64),
    /// The client sent a new token on an open connection.
    Refresh {
        connection: ConnectionId,
        claims: Box<Profile>,
        role: TokenRole,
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
    /// The connection is about to send a message to a room.
    Send(ConnectionId),
    /// A notice is to wait for the next heartbeat of each HTTP session.
    Notice(NoticeId),
    /// `by` is `None` for the API key.
    SetStatus {
        choice: Choice,
        lasts: Option<Duration>,
        by: Option<UserId>,
    },
    /// The space's statuses were redefined.
    Statuses(Arc<[Status]>),
    /// The space's policy was edited.
    Policy(Arc<Policy>),
    /// An admin changed the user's directory entry.
    Directory(Box<Profile>),
    /// An import shows that the user was online until this time, which may move `last_seen` forward.
    Seen(Time),
    /// The user is being erased. Send `Kick` first: the record is cleared only if the user is offline.
    Erase,
    /// Some nodes of the cluster are gone.
    NodesLost(Arc<NodesLost>),
    /// The whole service was down.
    Restart(Arc<Outage>),
    /// History has ended this period, or is about to. If the record still has the period open, the rules end it too,
    /// and move any session that is still alive into a new period with the id `next`.
    Ended {
        period: PeriodId,
        end: End,
        next: PeriodId,
    },
    /// History has ended this assignment, so the record must not hold it open.
    AssignmentEnded(Box<Assignment>),
    /// The live store lost the change that made this record, and may have gone on from an earlier one.
    Lost(Arc<Record>),
    /// Asks the rules to correct history if it disagrees with the record. `open` is the period that history had open
    /// after it had stored every change up to `version`.
    Restate {
        version: u64,
        open: Option<Box<OpenPeriod>>,
    },
    /// No input: only the deadlines that have passed are handled.
    Tick,
}

/// A request to start a session, to resume one, or to continue one with an HTTP heartbeat.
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
    pub role: TokenRole,
    pub grants: Grants,
    /// If set, it replaces the session's rooms. `None` keeps them.
    pub rooms: Option<BTreeMap<RoomId, Option<Meta>>>,
    /// `None` keeps what a resumed session has. A new one then takes work.
    pub takes_work: Option<bool>,
    pub policy: Option<Arc<Policy>>,
}

impl Attach {
    /// Starts a session that has no claims, rooms or idle time.
    pub fn plain(new: Attached, client: Client) -> Self {
        let (session, continues, idle, claims, role, grants, rooms, takes_work, policy) = Default::default();
        Self {
            session,
            continues,
            new,
            client: Arc::new(client),
            idle,
            claims,
            role,
            grants,
            rooms,
            takes_work,
            policy,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Renewal {
    pub name: SessionName,
    pub ttl: Duration,
    pub status: Option<Choice>,
    /// How the session starts, if there is none of that name.
    pub attach: Attach,
}

/// Some work, and what was known of the user when they were chosen for it.
#[derive(Clone, Debug)]
pub struct Offer {
    pub id: AssignmentId,
    pub offer: OfferId,
    pub channel: ChannelId,
    pub skills: Skills,
    pub accept_within: Option<Duration>,
    /// The space's capacity in the channel.
    pub usual_capacity: u32,
    /// The offer is refused if the user has moved, or has more load in the channel. Someone else may then be better.
    pub department: Option<DepartmentId>,
    pub load: u32,
    pub fence: u64,
    pub made_at: Time,
}

/// The role that a token gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokenRole {
    pub role: Role,
    /// Higher for a newer token, as in [`Fact::issued`](crate::directory::Fact::issued).
    pub issued: i64,
}

/// The session and connection that a client ended up with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attached {
    pub session: SessionId,
    pub connection: ConnectionId,
}

/// A WebSocket that is open on this node. User input on a socket is not committed each time, so `last_input` may be
/// newer than the one in the record.
#[derive(Clone, Copy, Debug)]
pub struct LocalSocket {
    pub connection: ConnectionId,
    pub last_input: Time,
}

/// What is known of nodes that are gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodesLost {
    /// When each last recorded that it was alive.
    pub signs_of_life: BTreeMap<NodeId, Time>,
    /// The latest time at which any would have noticed an HTTP session's silence, and told history.
    pub watched_until: Time,
    pub unsaved: BTreeMap<NodeId, Unsaved>,
}

/// What a node knew and could not tell the live store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsaved {
    /// The connections whose ends had not reached history.
    pub ends: BTreeMap<ConnectionId, Time>,
}

/// A time during which no node was running.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub lost: NodesLost,
    pub back_at: Time,
}

impl Outage {
    /// The latest sign of life before the restart. One that is dated later came from a clock that was wrong.
    pub fn began_at(&self) -> Time {
        self.lost.signs_of_life.values().copied().filter(|at| *at < self.back_at).max().unwrap_or_default()
    }

    pub fn watched_until(&self) -> Time {
        self.began_at().min(self.lost.watched_until)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this user already has the {0} sessions that limits.sessions_per_user allows")]
    TooManySessions(usize),
    #[error("a session may be in {ROOMS_PER_SESSION} rooms, and a user's sessions in {ROOMS_PER_USER} together")]
    TooManyRooms,
    #[error("this session is not in that room; `join` it first")]
    NotInRoom,
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    /// `room` is set if the change was to join it.
    #[error("this user is over limits.changes_per_minute; try later")]
    TooManyChanges { room: Option<RoomId> },
    #[error("this connection was replaced or has left; attach again without `connection`")]
    Detached,
    #[error("this session was disconnected by a supervisor")]
    Kicked,
    #[error("this user can no longer take that work")]
    NotFree,
}
