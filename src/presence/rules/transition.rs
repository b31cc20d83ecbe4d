//! The working state of one call to `apply`: a copy of the record, and the events and rows produced so far.
//!
//! A rule edits the record and calls `raise` to say how far its edit must be published. `settle` then derives the spans
//! and events that follow from the edit, and `finish` packs everything into an [`Outcome`].

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    directory::{Key, Profile, RoomId},
    presence::{
        change::{Change, PeriodRow, SessionRow, SpanStart},
        event::{Event, EventData},
        ids::{ConnectionId, NodeId, NoticeId},
        input::{Attached, LocalSocket, Refusal},
        meta::{MetaAction, MetaEdit},
        record::{Attention, End, Exclusion, Record, Session, State},
        timings::Timings,
    },
    time::{Freeze, Time},
};

/// All that the rules know besides the record and the input.
#[derive(Clone, Copy)]
pub struct RuleContext<'a> {
    pub key: &'a Key,
    pub now: Time,
    pub timings: &'a Timings,
    pub node: NodeId,
    /// The user's sockets that are open on this node.
    pub held: &'a [LocalSocket],
    /// The user's directory entry, if it was just read.
    pub directory: Option<&'a Profile>,
    /// Set if the live store lost the record, and a fallback copy is used instead. It is the approximate time of the
    /// loss.
    pub lost_at: Option<Time>,
    /// Set if the live store may have lost changes since this time, and history cannot be asked about them.
    pub unchecked_since: Option<Time>,
    /// The start and end of the live store's latest outage, during which heartbeats and resumes may have been lost.
    pub blind: Option<(Time, Time)>,
    /// Until then, history has missed no client's silence or end. No estimate of an end is later.
    pub watched_until: Time,
    /// The latest time in which this node did not run.
    pub frozen: Option<Freeze>,
}

/// Where the result of an input must be written or published. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing to commit. At most, the last input of a local socket changed.
    None,
    /// Write to the live store without a new version, as when a heartbeat only updates an HTTP session's times.
    Quiet,
    /// Also give the record a new version and publish it to watchers.
    Live,
    /// Also write the change to history.
    Durable,
}

pub struct Outcome {
    pub change: Change,
    pub effect: Effect,
    /// These are to be made whatever the effect.
    pub metas: Vec<MetaEdit>,
    /// Those that were waiting for the session that has attached.
    pub notices: Vec<NoticeId>,
    /// The reply for the client. It holds an [`Attached`] only for an `Input::Attach`.
    pub answer: Result<Option<Attached>, Refusal>,
}

pub(super) struct Transition<'a> {
    pub record: Record,
    pub context: RuleContext<'a>,
    /// The time of what is being handled: the time at which a deadline was due, or `now` for the input.
    pub at: Time,
    pub effect: Effect,
    pub metas: Vec<MetaEdit>,
    pub notices: Vec<NoticeId>,
    /// Whether history gets no rows of the period that is open, or has just ended.
    pub unrecorded: bool,
    before: &'a Record,
    /// Whether the user was available at the last `settle`.
    was_available: bool,
    periods: Vec<PeriodRow>,
    /// The user's rooms as last reported by events. `settle_rooms` compares the record with this.
    rooms: BTreeSet<RoomId>,
    events: Vec<Event>,
    sessions: Vec<SessionRow>,
    marks: Vec<SpanStart>,
    spare_mark: Option<SpanStart>,
}

impl<'a> Transition<'a> {
    pub fn new(record: &'a Record, rule_context: RuleContext<'a>) -> Self {
        Self {
            rooms: record.rooms().cloned().collect(),
            record: record.clone(),
            context: rule_context,
            at: record.changed_at,
            effect: Effect::None,
            metas: Vec::new(),
            notices: Vec::new(),
            unrecorded: record.period.as_ref().is_some_and(|period| period.unrecorded),
            before: record,
            was_available: record.is_available(),
            events: Vec::new(),
            periods: Vec::new(),
            sessions: Vec::new(),
            marks: Vec::new(),
            spare_mark: None,
        }
    }

    /// Raises the transition's effect to at least `effect`.
    pub fn raise(&mut self, effect: Effect) {
        self.effect = self.effect.max(effect);
    }

    pub fn emit(&mut self, what: EventData) {
        self.events.push(Event { at: self.at, what });
        self.raise(Effect::Durable);
    }

    pub fn write_session(&mut self, session: &Session, end: Option<End>) {
        self.raise(Effect::Durable);
        if self.unrecorded {
            return;
        }
        self.sessions.retain(|row| row.id != session.id);
        self.sessions.push(SessionRow {
            id: session.id,
            started_at: session.started_at,
            end,
            last_input: session.attention.last_input,
            client: session.client.clone(),
            department: session.department.clone(),
            position: session.position.clone(),
        });
    }

    pub fn write_period(&mut self, row: PeriodRow) {
        self.periods.retain(|written| written.id != row.id);
        self.periods.push(row);
        self.raise(Effect::Durable);
    }

    /// Adds a span start together with its period's row, so that history can store it even if changes arrive out of
    /// order.
    pub fn write_span_start(&mut self, start: SpanStart, period_started_at: Time) {
        if self.unrecorded {
            return self.raise(Effect::Durable);
        }
        self.write_period(PeriodRow { id: start.period, started_at: period_started_at, end: None });
        self.marks.push(start);
    }

    pub fn set_profile(&mut self, profile: Profile) {
        if self.record.profile != profile {
            self.record.profile = profile;
            self.raise(Effect::Durable);
        }
    }

    pub fn note_input(&mut self, connection: ConnectionId, last_input: Time) {
        let noted = Attention::at(self.at, last_input.min(self.at), self.context.timings);
        let Some(session) = self.record.on_connection(connection) else { return };
        if noted.last_input > session.attention.last_input {
            let before = std::mem::replace(&mut session.attention, noted);
            if before.level != noted.level {
                self.raise(Effect::Live);
            }
        }
    }

    pub fn set_doubt(&mut self, connection: ConnectionId, in_doubt: bool) {
        if let Some(session) = self.record.on_connection(connection).filter(|session| session.in_doubt != in_doubt) {
            session.in_doubt = in_doubt;
            self.raise(Effect::Live);
        }
    }

    /// Starts or ends the doubt about an open connection. History gets no pongs or heartbeats, so it is told of a
    /// user's silence: if the server is lost meanwhile, that dates the session's end.
    pub fn set_silence(&mut self, connection: ConnectionId, since: Option<Time>) {
        self.set_doubt(connection, since.is_some());
        let Some(session) = self.record.on_connection(connection) else { return };
        if std::mem::replace(&mut session.silent_since, since) != since && session.client.viewed.is_none() {
            self.raise(Effect::Durable);
        }
    }

    /// Updates the period to match its sessions: starts a new span if the kind changed, and ends the period if no
    /// session is left. Emits the user and room events that follow.
    pub fn settle(&mut self) {
        if self.effect == Effect::None {
            return;
        }
        self.settle_status();
        self.settle_span();
        self.settle_rooms();
        self.settle_end();
        self.settle_availability();
    }

    fn settle_availability(&mut self) {
        let is_available = self.record.is_available();
        let was_available = std::mem::replace(&mut self.was_available, is_available);
        if let Some(period) = self.record.period.as_mut().filter(|_| is_available != was_available) {
            period.available_at = Some(self.at).filter(|at| is_available && *at != period.started_at);
        }
    }

    fn settle_span(&mut self) {
        let Record { period: Some(period), status_state, profile, .. } = &mut self.record else { return };
        if period.sessions.is_empty() {
            return;
        }
        if period.span.as_ref().is_some_and(|span| span.excluded == Some(Exclusion::Unattended)) {
            (period.stretch_since, period.overlong) = (self.at, false);
        }
        let kind = period.span_kind(status_state, profile);
        if period.span.as_ref() == Some(&kind) {
            return;
        }
        let (id, started_at, state) = (period.id, period.started_at, kind.state);
        let before = period.span.replace(kind.clone()).map(|span| span.state);
        if before != Some(state) {
            period.state_since = self.at;
        }
        for backend in period.sessions.iter_mut().flat_map(|session| &mut session.backend) {
            backend.unproven_since = backend.unproven_since.max(self.at);
        }
        self.write_span_start(SpanStart { period: id, at: self.at, kind }, started_at);
        match (before, state) {
            (None, _) => self.emit(EventData::UserOnline { period: id }),
            (Some(State::Active), State::Idle) => self.emit(EventData::UserIdle),
            (Some(State::Idle), State::Active) => self.emit(EventData::UserActive),
            _ => {}
        }
    }

    fn settle_rooms(&mut self) {
        let rooms: BTreeSet<RoomId> = self.record.rooms().cloned().collect();
        let before = std::mem::take(&mut self.rooms);
        for room in before.difference(&rooms) {
            self.emit(EventData::RoomLeft { room: room.clone() });
        }
        for room in rooms.difference(&before) {
            self.emit(EventData::RoomJoined { room: room.clone() });
        }
        self.rooms = rooms;
    }

    fn settle_end(&mut self) {
        let Some(period) = self.record.period.take_if(|period| period.sessions.is_empty()) else { return };
        let Some(end) = period.latest_end else { return };
        self.record.last_seen = Some(end.at);
        if !period.unrecorded {
            self.write_period(PeriodRow { id: period.id, started_at: period.started_at, end: Some(end) });
            self.spare_mark = period.span.map(|kind| SpanStart { period: period.id, at: period.started_at, kind });
        }
        self.lose_assignments(end.at);
        self.emit(EventData::UserOffline { period: period.id, end });
    }

    pub fn finish(mut self, answer: Result<Option<Attached>, Refusal>) -> Outcome {
        if self.effect >= Effect::Live {
            // A version is at least the time in microseconds, so versions keep rising even after the live store has
            // dropped the record or rolled it back.
            self.record.version = (self.record.version + 1).max(self.at.0.unsigned_abs() * 1000);
            self.record.changed_at = self.at;
            if self.before.is_blank() {
                self.record.first_version = self.record.version;
            }
            let kept = BTreeSet::from_iter(self.record.memberships());
            for (session, room) in self.before.memberships().filter(|membership| !kept.contains(membership)) {
                self.metas.push(MetaEdit { session, room: room.clone(), action: MetaAction::Remove });
            }
        }
        let change = Change {
            key: self.context.key.clone(),
            record: Arc::new(self.record),
            durable: self.effect == Effect::Durable,
            events: self.events,
            periods: self.periods,
            sessions: self.sessions,
            marks: self.marks,
            spare_mark: self.spare_mark,
        };
        Outcome { change, effect: self.effect, metas: self.metas, notices: self.notices, answer }
    }
}
