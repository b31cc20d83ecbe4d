//! What other users see of a record: one user's [`Presence`], and the [`Counts`] of many. The `invisible` status is
//! applied here.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    ids::SessionId,
    json::Json,
    meta::RoomMetas,
    record::{Period, Record, Session, State},
};
use crate::{
    directory::{Capacity, ChannelId, DepartmentId, PositionId, RoomId, StatusId, Text, UserId},
    time::{Stamp, Time},
};

/// How much a viewer sees of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sight {
    /// As `Public`, but only the fields of a `GuestPresence`.
    Guest,
    /// An `invisible` user appears offline.
    Public,
    Full,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Presence {
    pub user: UserId,
    pub name: Option<Text>,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
    pub state: State,
    pub state_since: Option<Stamp>,
    pub status: StatusId,
    pub status_text: Option<Text>,
    pub status_since: Option<Stamp>,
    /// When a timed status ends.
    pub status_until: Option<Stamp>,
    /// The status that was chosen while a backend's session covers the user's own. It takes effect when that ends.
    pub next_status: Option<StatusId>,
    /// Whether work can be routed to this user now, whatever their load.
    pub available: bool,
    pub available_since: Option<Stamp>,
    /// How many assignments are open, in the channels that have any.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub load: BTreeMap<ChannelId, u32>,
    /// The user's own. In other channels the space's applies.
    pub capacity: Capacity,
    /// The start of the open period.
    pub since: Option<Stamp>,
    /// Null while online.
    pub last_seen: Option<Stamp>,
    pub sessions: usize,
    /// The distinct `device` labels of those sessions.
    pub devices: BTreeSet<Text>,
    /// Only in a room.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub meta: Option<Option<Json>>,
}

/// One of a user's tabs in a room.
#[derive(Serialize)]
pub struct SessionInRoom {
    id: SessionId,
    meta: Option<Json>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Counts {
    pub users: usize,
    pub active: usize,
    pub idle: usize,
    pub available: usize,
    #[schema(value_type = BTreeMap<String, usize>)]
    pub by_status: BTreeMap<StatusId, usize>,
    pub sessions: usize,
    pub connections: usize,
    /// Users who were online within `presence.recent_window`.
    pub recent: usize,
    /// The space's site visitors, whatever the filter. Zero for a room.
    pub visitors: usize,
}

impl Record {
    /// Whether the user is invisible to the viewer.
    pub fn is_hidden(&self, sight: Sight) -> bool {
        sight != Sight::Full && self.status_state.public_appearance.is_some()
    }

    fn seen_period(&self, sight: Sight) -> Option<&Period> {
        self.period.as_ref().filter(|_| !self.is_hidden(sight))
    }

    pub(super) fn seen_last(&self, sight: Sight) -> Option<Time> {
        match &self.status_state.public_appearance {
            Some(appearance) if sight != Sight::Full => appearance.last_seen,
            _ => self.last_seen(),
        }
    }

    pub fn status(&self) -> &StatusId {
        &self.status_state.choice.id
    }

    pub fn state(&self, sight: Sight) -> State {
        self.seen_period(sight).and_then(|period| period.span.as_ref()).map_or(State::Offline, |span| span.state)
    }

    /// The presence, with the `meta` that was set last among the user's sessions that are in the room and have one.
    pub fn presence_in(
        &self,
        user: &UserId,
        sight: Sight,
        room: &RoomId,
        metas: Option<&RoomMetas>,
        now: Time,
    ) -> Presence {
        let order = |session: &&Session| Some(metas?.get(&session.id).filter(|set| set.meta.is_some())?.order);
        let meta = self.seen_sessions_in(room, sight).max_by_key(order).map(|session| session.shown_meta(metas, now));
        Presence { meta, ..self.presence(user, sight) }
    }

    /// Each of the user's sessions in the room with its own `meta`, oldest first.
    pub fn sessions_shown_in(
        &self,
        sight: Sight,
        room: &RoomId,
        metas: Option<&RoomMetas>,
        now: Time,
    ) -> Vec<SessionInRoom> {
        let shown = |session: &Session| SessionInRoom { id: session.id, meta: session.shown_meta(metas, now) };
        self.seen_sessions_in(room, sight).map(shown).collect()
    }

    /// An invisible user appears offline, and so appears in no room.
    fn seen_sessions_in(&self, room: &RoomId, sight: Sight) -> impl Iterator<Item = &Session> {
        self.seen_period(sight).into_iter().flat_map(|period| &period.sessions).filter(|session| session.is_in(room))
    }

    pub fn presence(&self, user: &UserId, sight: Sight) -> Presence {
        let period = self.seen_period(sight);
        let sessions = period.map_or(&[][..], |period| &period.sessions);
        let (choice, status_since) = match &self.status_state.public_appearance {
            Some(appearance) if sight != Sight::Full => (&appearance.choice, appearance.since),
            _ => (&self.status_state.choice, self.status_state.since),
        };
        let next = self.status_state.covered.as_ref().filter(|covered| covered.is_new);
        Presence {
            user: user.clone(),
            name: self.profile.name().cloned(),
            department: self.profile.department().cloned(),
            position: self.profile.position().cloned(),
            state: self.state(sight),
            state_since: period.map(|period| period.state_since).or(self.seen_last(sight)).map(Stamp),
            status: choice.id.clone(),
            status_text: choice.text.clone(),
            status_since: status_since.map(Stamp),
            status_until: self
                .status_state
                .expires_at()
                .filter(|_| !self.is_hidden(sight) && self.status_state.covered.is_none())
                .map(Stamp),
            next_status: next.map(|next| next.choice.id.clone()),
            available: self.is_available(),
            available_since: self.available_since().map(Stamp),
            load: period.map(|_| self.workload().load()).unwrap_or_default(),
            capacity: self.profile.capacity().clone(),
            since: period.map(|period| Stamp(period.started_at)),
            last_seen: self.seen_last(sight).map(Stamp),
            sessions: sessions.len(),
            devices: sessions.iter().filter_map(|session| session.client.device.clone()).collect(),
            meta: None,
        }
    }
}

impl Session {
    fn shown_meta(&self, metas: Option<&RoomMetas>, now: Time) -> Option<Json> {
        let open = self.dropped().is_none().then_some(self.connection);
        Some(metas?.get(&self.id)?.meta.as_ref()?.shown(open, now))
    }
}

impl Counts {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>, sight: Sight, recent_since: Time) -> Self {
        let mut counts = Self::default();
        records.into_iter().for_each(|record| counts.count(record, sight, recent_since, 1));
        counts
    }

    /// `sign` is 1 to add the record, and -1 to take it out again.
    pub(super) fn count(&mut self, record: &Record, sight: Sight, recent_since: Time, sign: isize) {
        let count = |sum: &mut usize, number: usize| *sum = sum.wrapping_add_signed(sign * number.cast_signed());
        let Some(period) = record.seen_period(sight) else {
            return count(&mut self.recent, record.seen_last(sight).is_some_and(|seen| seen >= recent_since).into());
        };
        count(&mut self.users, 1);
        count(&mut self.recent, 1);
        count(if record.state(sight) == State::Idle { &mut self.idle } else { &mut self.active }, 1);
        count(&mut self.available, record.is_available().into());
        count(&mut self.sessions, period.sessions.len());
        count(&mut self.connections, period.sessions.iter().filter(|session| session.dropped().is_none()).count());
        let with_status = self.by_status.entry(record.status().clone()).or_default();
        count(with_status, 1);
        if *with_status == 0 {
            self.by_status.remove(record.status());
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        let Self { users, active, idle, available, by_status, sessions, connections, recent, visitors: _ } = other;
        self.users += users;
        self.active += active;
        self.idle += idle;
        self.available += available;
        self.sessions += sessions;
        self.connections += connections;
        self.recent += recent;
        by_status.iter().for_each(|(status, users)| *self.by_status.entry(status.clone()).or_default() += users);
    }
}
