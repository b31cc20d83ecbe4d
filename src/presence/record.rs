//! A user's whole live state: profile, status, open period and sessions.
//!
//! A [`Record`] is stored as JSON and may be read by a later release, so a new field needs a serde default, and a
//! renamed one must keep its stored name.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    assignment::Workload,
    client::Client,
    ids::{ConnectionId, NodeId, NoticeId, PeriodId, SessionId},
    room::RoomMembership,
    status::{Choice, StatusState},
    timings::Timings,
};
use crate::{
    directory::{DepartmentId, Policy, PositionId, Profile, Role, RoomId, SessionName, StatusId},
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    /// The version at which the record stopped being blank. An erasure is compared with this and not with `version`,
    /// because a record that comes back from an old snapshot gets new versions. Zero in the records of release 0.1.
    #[serde(default)]
    pub first_version: u64,
    /// When the record last changed. No later change is dated before this, even if a node's clock is behind.
    pub changed_at: Time,
    pub profile: Profile,
    #[serde(rename = "standing")]
    pub(super) status_state: StatusState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) last_seen: Option<Time>,
    pub(super) period: Option<Period>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tombstones: Vec<Tombstone>,
    /// The time of the latest kick, to compare with the time in a session's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kicked_at: Option<Time>,
    /// Set for an admin: the `issued` that a token with another role must reach to demote them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) admin_token: Option<i64>,
    /// When the user will again be allowed a whole burst of changes. See `rules::rate`.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub(super) rate_full_at: Time,
    /// The same, for the statuses that other users give this one.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub(super) others_rate_full_at: Time,
    /// A copy of the space's, so that the rules need not look it up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) policy: Option<Arc<Policy>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) workload: Option<Arc<Workload>>,
}

fn is_unset(time: &Time) -> bool {
    *time == Time::default()
}

/// The time for which the user has been online without a break. It ends with their last session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Period {
    pub id: PeriodId,
    pub started_at: Time,
    /// The sessions that have not ended.
    pub sessions: Vec<Session>,
    /// The latest end among the sessions that have ended. It becomes the period's end when no session is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_end: Option<End>,
    /// The latest input among the sessions that have ended. It still counts, so closing the tab in which the user was
    /// typing does not make them idle at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past_attention: Option<Attention>,
    /// The open span's kind; `None` only while the period is being opened.
    pub span: Option<SpanKind>,
    pub state_since: Time,
    /// When the user came online or last stopped being unattended. `overlong_after` is measured from here.
    pub stretch_since: Time,
    /// Whether `overlong_after` has passed since `stretch_since`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlong: bool,
    /// When the user last became available, unless that was at `started_at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub available_at: Option<Time>,
    /// Whether the space kept no history when the period began.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unrecorded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Session {
    pub id: SessionId,
    pub started_at: Time,
    /// The user's department and position when the session started.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
    pub client: Arc<Client>,
    /// The role of its latest token.
    #[serde(default, skip_serializing_if = "Role::is_member")]
    pub role: Role,
    pub connection: ConnectionId,
    #[serde(rename = "link")]
    pub connection_state: ConnectionState,
    /// When the client was last heard from. For a socket this is the time it attached, because pongs are not committed.
    pub last_proof: Time,
    pub attention: Attention,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    /// While the connection is open but in doubt, when the client was last heard from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub silent_since: Option<Time>,
    #[serde(rename = "seats", default, skip_serializing_if = "Vec::is_empty")]
    pub memberships: Vec<RoomMembership>,
    /// Set if the session never makes its user available.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_no_work: bool,
    /// Set exactly if the connection's state is `Backend`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<Box<BackendSession>>,
    /// Those that wait for its next heartbeat, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<NoticeId>,
}

/// What a backend has said of a session that it holds for a user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct BackendSession {
    pub name: SessionName,
    pub ttl: Duration,
    /// Unless it is renewed by then, it ends at its last renewal.
    pub until: Time,
    pub status: Option<Choice>,
    /// The last renewal, or the start of the open span if that is later. From here on its effect can be taken back.
    pub unproven_since: Time,
}

/// The state of a session's latest connection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ConnectionState {
    Socket(NodeId),
    Http,
    Backend,
    /// The connection is gone and the session is in grace. Unless it is resumed before `until`, it ends with `end`.
    Dropped {
        end: End,
        noticed_at: Time,
        until: Time,
    },
}

/// How recently a session had user input.
///
/// For a socket, only the node that holds it knows the true `last_input`, and that node commits when `level` changes.
/// Other nodes must therefore rely on `level`, and not derive it from `last_input`.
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

/// Remembers a session that was ended deliberately, such as by a logout or a kick, so that a late heartbeat cannot put
/// its user online again.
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

/// The attributes of a span. When any of them changes, a new span starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanKind {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excluded: Option<Exclusion>,
    pub status: StatusId,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

/// What the record says has happened to a socket's session. See [`Record::fate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionFate {
    Attached,
    ResumedElsewhere,
    Left,
    Kicked,
    /// The record has neither the session nor a tombstone for it, as when its node was presumed dead.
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

    /// The end of the latest period that has ended.
    pub fn last_left(&self) -> Option<Time> {
        self.last_seen
    }

    /// Whether the user is offline with the initial status. Such a record has no deadline.
    pub fn is_dormant(&self) -> bool {
        !self.is_online() && self.status_state.is_initial()
    }

    /// Whether the record says nothing about its user, as before their first change and after an erasure.
    pub fn is_blank(&self) -> bool {
        self.version == 0 || !self.is_online() && *self == self.blanked()
    }

    /// The record without anything that it says about its user. It still knows which sessions must not return.
    pub(super) fn blanked(&self) -> Self {
        let Self { version, first_version, changed_at, ref tombstones, kicked_at, .. } = *self;
        Self { version, first_version, changed_at, tombstones: tombstones.clone(), kicked_at, ..Self::default() }
    }

    /// Whether an erasure with this version has made the record void.
    pub fn is_erased_by(&self, erased_version: u64) -> bool {
        self.first_version <= erased_version && !self.is_blank()
    }

    /// Moves `last_seen` forward to `at`, never back. Returns whether it changed.
    pub fn note_seen(&mut self, at: Time) -> bool {
        let before = self.last_seen;
        self.last_seen = before.max(Some(at));
        self.last_seen != before
    }

    pub fn workload(&self) -> &Workload {
        self.workload.as_deref().unwrap_or(Workload::NONE)
    }

    pub fn policy(&self) -> Option<&Arc<Policy>> {
        self.policy.as_ref()
    }

    /// Whether the space's `policy` is newer than the record's copy.
    pub fn lacks_policy(&self, policy: &Policy) -> bool {
        self.policy.as_ref().is_none_or(|own| own.revision < policy.revision)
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

    pub(super) fn predates_kick(&self, session: SessionId) -> bool {
        Some(session.made_at()) <= self.kicked_at
    }

    /// Each room that each session is in.
    pub fn memberships(&self) -> impl Iterator<Item = (SessionId, &RoomId)> {
        self.sessions().iter().flat_map(|session| session.memberships.iter().map(|joined| (session.id, &joined.room)))
    }

    /// The rooms that the user is in, once for each session that is there.
    pub fn rooms(&self) -> impl Iterator<Item = &RoomId> {
        self.memberships().map(|(_, room)| room)
    }

    pub fn sessions_in(&self, room: &RoomId) -> impl Iterator<Item = SessionId> {
        self.sessions().iter().filter(|session| session.is_in(room)).map(|session| session.id)
    }

    pub fn is_in(&self, room: &RoomId) -> bool {
        self.sessions_in(room).next().is_some()
    }

    /// The nodes that hold this user's sockets.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.sessions().iter().filter_map(|session| match session.connection_state {
            ConnectionState::Socket(node) => Some(node),
            _ => None,
        })
    }

    /// The end times that the sessions in grace will be given if they are not resumed. These lie in the past.
    pub fn pending_ends(&self) -> impl Iterator<Item = Time> {
        self.sessions().iter().filter_map(|session| Some(session.dropped()?.at))
    }

    pub fn takes_work_in(&self, session: SessionId) -> bool {
        self.sessions().iter().any(|found| found.id == session && !found.takes_no_work)
    }

    pub fn last_input_of(&self, session: SessionId) -> Option<Time> {
        self.sessions().iter().find(|found| found.id == session).map(|found| found.attention.last_input)
    }

    /// Whether this connection's session is already active, so that more input would not change its level.
    pub fn is_attentive(&self, connection: ConnectionId) -> bool {
        self.sessions()
            .iter()
            .any(|session| session.connection == connection && session.attention.level == Level::Active)
    }

    pub fn fate(&self, session: SessionId, connection: ConnectionId) -> SessionFate {
        match self.sessions().iter().find(|found| found.id == session) {
            Some(found) if found.connection != connection => SessionFate::ResumedElsewhere,
            Some(Session { connection_state: ConnectionState::Dropped { .. }, .. }) => SessionFate::Left,
            Some(_) => SessionFate::Attached,
            None => match self.tombstone(session) {
                Some(EndReason::Kicked) => SessionFate::Kicked,
                Some(_) => SessionFate::Left,
                None if self.predates_kick(session) => SessionFate::Kicked,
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
            available_at: None,
            unrecorded: false,
        }
    }

    /// Derives the user's state from their sessions. The session with the most recent input decides, unless the status
    /// has `holds_active`.
    pub fn span_kind(&self, status_state: &StatusState, profile: &Profile) -> SpanKind {
        let attentions = self.sessions.iter().map(|session| session.attention).chain(self.past_attention);
        let level = attentions.map(|attention| attention.level).min().filter(|_| !status_state.choice.holds_active);
        let (state, unattended) = match level {
            None | Some(Level::Active) => (State::Active, None),
            Some(Level::Idle) => (State::Idle, None),
            Some(Level::Unattended) => (State::Idle, Some(Exclusion::Unattended)),
        };
        SpanKind {
            state,
            excluded: unattended.or(self.overlong.then_some(Exclusion::Overlong)),
            status: status_state.choice.id.clone(),
            department: profile.department().cloned(),
            position: profile.position().cloned(),
        }
    }
}

impl Session {
    pub fn is_in(&self, room: &RoomId) -> bool {
        self.memberships.iter().any(|membership| membership.room == *room)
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

    /// When the level next drops (active to idle, or idle to unattended) if there is no more input.
    pub fn falls_at(self, timings: &Timings) -> Option<Time> {
        match self.level {
            Level::Active => Some(self.last_input + timings.idle_after),
            Level::Idle => Some(self.last_input + timings.unattended_after),
            Level::Unattended => None,
        }
    }
}
