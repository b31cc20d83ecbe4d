//! One application of the rules while it is under way: the record being edited, and the events and rows made so far.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    directory::{Key, Profile, RoomId},
    presence::{
        change::{Change, PeriodRow, SessionRow, SpanStart},
        event::{Event, EventData},
        ids::{ConnectionId, NodeId},
        input::{Attached, LocalSocket, Refusal},
        record::{Attention, End, Exclusion, Record, Session, State},
        timings::Timings,
    },
    time::Time,
};

/// All that the rules know besides the record and the input.
#[derive(Clone, Copy)]
pub struct RuleContext<'a> {
    pub key: &'a Key,
    pub now: Time,
    pub timings: &'a Timings,
    pub node: NodeId,
    pub held: &'a [LocalSocket],
    /// The user's directory entry, if it was just read.
    pub directory: Option<&'a Profile>,
    /// Set if the record is a copy that stands in for one that the live store lost at about this time.
    pub lost_at: Option<Time>,
    /// The latest time, from and until, in which the live store may have missed or forgotten heartbeats and resumes.
    pub blind: Option<(Time, Time)>,
}

/// How far the result of an input has to travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nowhere: at most a held socket's last input moved.
    None,
    /// To the live store, under the same version: an HTTP session's times moved.
    Quiet,
    /// To watchers too.
    Live,
    /// To history too.
    Durable,
}

pub struct Outcome {
    pub change: Change,
    pub effect: Effect,
    pub answer: Result<Option<Attached>, Refusal>,
}

pub(super) struct Transition<'a> {
    pub record: Record,
    pub given: RuleContext<'a>,
    /// When the thing being handled happened: a deadline's own time, or now.
    pub at: Time,
    pub effect: Effect,
    periods: Vec<PeriodRow>,
    /// The rooms that events have announced.
    rooms: BTreeSet<RoomId>,
    events: Vec<Event>,
    sessions: Vec<SessionRow>,
    marks: Vec<SpanStart>,
    spare_mark: Option<SpanStart>,
}

impl<'a> Transition<'a> {
    pub fn new(record: &Record, rule_context: RuleContext<'a>) -> Self {
        Self {
            rooms: record.rooms().cloned().collect(),
            record: record.clone(),
            given: rule_context,
            at: record.changed_at,
            effect: Effect::None,
            events: Vec::new(),
            periods: Vec::new(),
            sessions: Vec::new(),
            marks: Vec::new(),
            spare_mark: None,
        }
    }

    pub fn raise(&mut self, effect: Effect) {
        self.effect = self.effect.max(effect);
    }

    pub fn emit(&mut self, what: EventData) {
        self.events.push(Event { at: self.at, what });
        self.raise(Effect::Durable);
    }

    pub fn write_session(&mut self, session: &Session, end: Option<End>) {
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
        self.raise(Effect::Durable);
    }

    pub fn write_period(&mut self, row: PeriodRow) {
        self.periods.retain(|written| written.id != row.id);
        self.periods.push(row);
        self.raise(Effect::Durable);
    }

    /// Every mark travels with its period's row, so history can place it whatever arrives first.
    pub fn write_mark(&mut self, mark: SpanStart, period_started_at: Time) {
        self.write_period(PeriodRow { id: mark.period, started_at: period_started_at, end: None });
        self.marks.push(mark);
    }

    pub fn set_profile(&mut self, profile: Profile) {
        if self.record.profile != profile {
            self.record.profile = profile;
            self.raise(Effect::Durable);
        }
    }

    pub fn note_input(&mut self, connection: ConnectionId, last_input: Time) {
        let noted = Attention::at(self.at, last_input.min(self.at), self.given.timings);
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

    /// Brings the period and its open span into line with the sessions, and announces what that changed.
    pub fn settle(&mut self) {
        if self.effect == Effect::None {
            return;
        }
        self.settle_span();
        self.settle_rooms();
        self.settle_end();
    }

    fn settle_span(&mut self) {
        let Record { period: Some(period), standing, profile, .. } = &mut self.record else { return };
        if period.sessions.is_empty() {
            return;
        }
        if period.span.as_ref().is_some_and(|span| span.excluded == Some(Exclusion::Unattended)) {
            (period.stretch_since, period.overlong) = (self.at, false);
        }
        let kind = period.span_kind(standing, profile);
        if period.span.as_ref() == Some(&kind) {
            return;
        }
        let (id, started_at, state) = (period.id, period.started_at, kind.state);
        let before = period.span.replace(kind.clone()).map(|span| span.state);
        if before != Some(state) {
            period.state_since = self.at;
        }
        self.write_mark(SpanStart { period: id, at: self.at, kind }, started_at);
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
        self.write_period(PeriodRow { id: period.id, started_at: period.started_at, end: Some(end) });
        self.spare_mark = period.span.map(|kind| SpanStart { period: period.id, at: period.started_at, kind });
        self.emit(EventData::UserOffline { period: period.id, end });
    }

    pub fn finish(mut self, answer: Result<Option<Attached>, Refusal>) -> Outcome {
        if self.effect >= Effect::Live {
            // Following the clock keeps versions rising after a record is dropped or rolled back.
            self.record.version = (self.record.version + 1).max(self.at.0.unsigned_abs() * 1000);
            self.record.changed_at = self.at;
        }
        let change = Change {
            key: self.given.key.clone(),
            record: Arc::new(self.record),
            durable: self.effect == Effect::Durable,
            events: self.events,
            periods: self.periods,
            sessions: self.sessions,
            marks: self.marks,
            spare_mark: self.spare_mark,
        };
        Outcome { change, effect: self.effect, answer }
    }
}
