//! A user's whole live state. Its JSON form is stored, so a new field needs a default.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    client::Client,
    ids::{ConnectionId, NodeId, PeriodId, SessionId},
    room::RoomMembership,
    status::StatusState,
    timings::Timings,
};
use crate::{
    directory::{DepartmentId, PositionId, Profile, StatusId},
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    /// When the record last changed. Nothing later is dated before this.
    pub changed_at: Time,
    pub profile: Profile,
    pub(super) standing: StatusState,
    pub(super) last_seen: Option<Time>,
    pub(super) period: Option<Period>,
    pub(super) tombstones: Vec<Tombstone>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Period {
    pub id: PeriodId,
    pub started_at: Time,
    /// The sessions that have not ended.
    pub sessions: Vec<Session>,
    /// The latest end and the latest input among those that have.
    pub latest_end: Option<End>,
    pub past_attention: Option<Attention>,
    /// The open span's kind; `None` only while the period is being opened.
    pub span: Option<SpanKind>,
    pub state_since: Time,
    /// The start of the stretch with no offline or unattended break, and whether it has gone on too long.
    pub stretch_since: Time,
    pub overlong: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Session {
    pub id: SessionId,
    pub started_at: Time,
    /// The user's when it started.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
    pub client: Arc<Client>,
    pub connection: ConnectionId,
    pub link: ConnectionState,
    /// On a socket, only the time of attaching: pongs never reach the record.
    pub last_proof: Time,
    pub attention: Attention,
    pub in_doubt: bool,
    pub seats: Vec<RoomMembership>,
}

/// The state of a session's latest connection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ConnectionState {
    Socket(NodeId),
    Http,
    /// In grace: unless it is resumed before `until`, the session ends as `end` says.
    Dropped {
        end: End,
        noticed_at: Time,
        until: Time,
    },
}

/// How recently a session had input. While it is on a socket, only that node knows `last_input`; others trust `level`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Attention {
    pub last_input: Time,
    pub level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Level {
    Active,
    Idle,
    Unattended,
}

/// Remembers a session that ended on purpose, so that a late heartbeat cannot bring its user back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tombstone {
    pub session: SessionId,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub at: Time,
    pub reason: EndReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Closed,
    Logout,
    Timeout,
    Kicked,
    ServerLost,
    Imported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Active,
    Idle,
    Offline,
}

/// Why time is not credited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exclusion {
    Unattended,
    Overlong,
}

/// All that is constant within a span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanKind {
    pub state: State,
    pub excluded: Option<Exclusion>,
    pub status: StatusId,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

/// What became of a socket's session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionFate {
    Attached,
    ResumedElsewhere,
    Left,
    Kicked,
    /// Ended because its node was thought lost.
    Forgotten,
}

impl Record {
    pub fn is_online(&self) -> bool {
        self.period.is_some()
    }

    /// The end of the latest period; `None` while online.
    pub fn last_seen(&self) -> Option<Time> {
        self.last_seen.filter(|_| !self.is_online())
    }

    /// Offline with the initial status: time alone will never change this record.
    pub fn is_dormant(&self) -> bool {
        !self.is_online() && self.standing.is_initial()
    }

    /// Moves `last_seen` forward, and tells whether it moved.
    pub fn note_seen(&mut self, at: Time) -> bool {
        let before = self.last_seen;
        self.last_seen = before.max(Some(at));
        self.last_seen != before
    }

    pub(super) fn sessions(&self) -> &[Session] {
        self.period.as_ref().map_or(&[], |period| &period.sessions)
    }

    pub(super) fn sessions_mut(&mut self) -> &mut [Session] {
        self.period.as_mut().map_or(&mut [], |period| &mut period.sessions)
    }

    pub(super) fn on_connection(&mut self, connection: ConnectionId) -> Option<&mut Session> {
        self.sessions_mut().iter_mut().find(|session| session.connection == connection)
    }

    pub(super) fn tombstone(&self, session: SessionId) -> Option<EndReason> {
        self.tombstones.iter().find(|tombstone| tombstone.session == session).map(|tombstone| tombstone.end.reason)
    }

    /// The nodes that hold this user's sockets.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.sessions().iter().filter_map(|session| match session.link {
            ConnectionState::Socket(node) => Some(node),
            _ => None,
        })
    }

    /// When the sessions that are in grace will have ended, unless they are resumed.
    pub fn pending_ends(&self) -> impl Iterator<Item = Time> {
        self.sessions().iter().filter_map(|session| Some(session.dropped()?.at))
    }

    pub fn last_input_of(&self, session: SessionId) -> Option<Time> {
        self.sessions().iter().find(|found| found.id == session).map(|found| found.attention.last_input)
    }

    /// Whether more input on this connection would leave its level as it is.
    pub fn is_attentive(&self, connection: ConnectionId) -> bool {
        self.sessions()
            .iter()
            .any(|session| session.connection == connection && session.attention.level == Level::Active)
    }

    pub fn fate(&self, session: SessionId, connection: ConnectionId) -> SessionFate {
        match self.sessions().iter().find(|found| found.id == session) {
            Some(found) if found.connection != connection => SessionFate::ResumedElsewhere,
            Some(Session { link: ConnectionState::Dropped { .. }, .. }) => SessionFate::Left,
            Some(_) => SessionFate::Attached,
            None => match self.tombstone(session) {
                Some(EndReason::Kicked) => SessionFate::Kicked,
                Some(_) => SessionFate::Left,
                None => SessionFate::Forgotten,
            },
        }
    }
}

impl Period {
    pub fn open(id: PeriodId, started_at: Time, sessions: Vec<Session>) -> Self {
        Self {
            id,
            started_at,
            sessions,
            latest_end: None,
            past_attention: None,
            span: None,
            state_since: started_at,
            stretch_since: started_at,
            overlong: false,
        }
    }

    /// Derives the user's state from their sessions: the most attentive one decides.
    pub fn span_kind(&self, standing: &StatusState, profile: &Profile) -> SpanKind {
        let attentions = self.sessions.iter().map(|session| session.attention).chain(self.past_attention);
        let level = attentions.map(|attention| attention.level).min().filter(|_| !standing.choice.holds_active);
        let (state, unattended) = match level {
            None | Some(Level::Active) => (State::Active, None),
            Some(Level::Idle) => (State::Idle, None),
            Some(Level::Unattended) => (State::Idle, Some(Exclusion::Unattended)),
        };
        SpanKind {
            state,
            excluded: unattended.or(self.overlong.then_some(Exclusion::Overlong)),
            status: standing.choice.id.clone(),
            department: profile.department().cloned(),
            position: profile.position().cloned(),
        }
    }
}

impl Attention {
    pub fn at(now: Time, last_input: Time, timings: &Timings) -> Self {
        let level = match now.since(last_input) {
            quiet if quiet < timings.idle_after => Level::Active,
            quiet if quiet < timings.unattended_after => Level::Idle,
            _ => Level::Unattended,
        };
        Self { last_input, level }
    }

    /// When the level next falls, if no input comes.
    pub fn falls_at(self, timings: &Timings) -> Option<Time> {
        match self.level {
            Level::Active => Some(self.last_input + timings.idle_after),
            Level::Idle => Some(self.last_input + timings.unattended_after),
            Level::Unattended => None,
        }
    }
}
