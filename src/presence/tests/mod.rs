//! The rules under a clock that the tests own. [`Rig`] does for one user what their actor and the reaper do.

mod assignments;
mod availability;
mod backend;
mod churn;
mod faults;
mod forks;
mod kicks;
mod naive;
mod rate;
mod restart;
mod roles;
mod sessions;
mod statuses;

use std::{sync::Arc, time::Duration};

use uuid::Uuid;

use super::{
    change::{Change, OpenPeriod, PeriodRow},
    client::{Client, Transport},
    event::Event,
    ids::{ConnectionId, NodeId, SessionId},
    input::{Attach, Attached, Input, LocalSocket, Refusal},
    record::{End, EndReason, Record, State},
    room::Grants,
    rules::transition::{Effect, RuleContext},
    status::Choice,
    timings::Timings,
    view::Sight,
    *,
};
use crate::{
    directory::{Key, SpaceId, Status},
    ledger::{Timeline, Totals},
    settings::Settings,
    time::{Freeze, Time},
};

pub use churn::{history, seeded};

/// 2026-03-02T00:00:00Z.
pub const MIDNIGHT: Time = Time(1_772_409_600_000);
pub const NODE: NodeId = NodeId(Uuid::from_u128(1));

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn minutes(count: u64) -> Duration {
    seconds(count * 60)
}

pub fn at(hour: u64, minute: u64) -> Time {
    MIDNIGHT + minutes(hour * 60 + minute)
}

pub fn default_timings() -> Timings {
    Settings::load(None, []).unwrap().timings()
}

pub fn key(user: &str) -> Key {
    Key { space: SpaceId::default(), user: user.parse().unwrap() }
}

/// A plain `hello`, or a first heartbeat.
pub fn attach(new: Attached, transport: Transport) -> Attach {
    Attach { grants: Grants::everything(), ..Attach::plain(new, Client::new(transport)) }
}

pub fn choice(id: &str) -> Choice {
    Choice::new(Status::defaults().iter().find(|status| &*status.id == id).unwrap(), None)
}

pub fn timeline_of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Timeline {
    let mut timeline = Timeline::default();
    for change in changes {
        timeline.record(change, &[]);
        timeline.tile(Time::NEVER);
    }
    timeline
}

pub fn open_in(timeline: &Timeline) -> Option<OpenPeriod> {
    let PeriodRow { id, started_at, .. } = timeline.periods.values().find(|period| period.row.end.is_none())?.row;
    let span = timeline.spans.values().find(|span| span.period == id && span.ended_at.is_none());
    Some(OpenPeriod { id, started_at, span: span.map(|span| (span.started_at, span.kind.clone())) })
}

pub struct Rig {
    pub key: Key,
    pub now: Time,
    pub timings: Timings,
    pub record: Arc<Record>,
    /// All that watchers would have heard of.
    pub changes: Vec<Change>,
    pub metas: UserMetas,
    /// Each edit that did anything, with its order.
    pub meta_edits: Vec<(MetaEdit, u64)>,
    order: u64,
    held: Vec<LocalSocket>,
    blind: Option<(Time, Time)>,
    unchecked_since: Option<Time>,
    frozen: Option<Freeze>,
    ids: u128,
}

impl Rig {
    /// At 09:00, with the default timings.
    pub fn new(user: &str) -> Self {
        Self::with(user, at(9, 0), default_timings())
    }

    pub fn with(user: &str, now: Time, timings: Timings) -> Self {
        Self {
            key: key(user),
            now,
            timings,
            record: Arc::default(),
            changes: Vec::new(),
            metas: UserMetas::default(),
            meta_edits: Vec::new(),
            order: 0,
            held: Vec::new(),
            blind: None,
            unchecked_since: None,
            frozen: None,
            ids: 0,
        }
    }

    /// Gives it ids of its own, so that several users can be written to one database.
    pub fn numbered(self, number: u64) -> Self {
        Self { ids: u128::from(number) << 32, ..self }
    }

    pub fn apply(&mut self, input: Input) -> Result<Option<Attached>, Refusal> {
        let Self { key, now, timings, held, .. } = &*self;
        let given = RuleContext {
            key,
            now: *now,
            timings,
            node: NODE,
            held,
            directory: None,
            lost_at: None,
            unchecked_since: self.unchecked_since,
            blind: self.blind,
            watched_until: Time::NEVER,
            frozen: self.frozen,
        };
        let outcome = apply(&self.record, &input, given);
        for edit in outcome.metas {
            self.order += 1;
            if self.metas.apply(&edit, self.order) {
                self.meta_edits.push((edit, self.order));
            }
        }
        if outcome.effect > Effect::None {
            self.record = outcome.change.record.clone();
        }
        if outcome.effect > Effect::Quiet {
            self.changes.push(outcome.change);
        }
        let is_attached = |held: &LocalSocket| {
            let mut sessions = self.record.sessions().iter();
            sessions.any(|session| session.connection == held.connection && session.dropped().is_none())
        };
        self.held.retain(is_attached);
        outcome.answer
    }

    pub fn tell(&mut self, input: Input) {
        self.apply(input).unwrap();
    }

    /// Jumps from deadline to deadline.
    pub fn wait_until(&mut self, time: Time) {
        loop {
            let deadlines = [self.record.deadline(&self.timings), self.record.held_deadline(&self.timings, &self.held)];
            let Some(due) = deadlines.into_iter().flatten().min().filter(|due| *due <= time) else { break };
            self.now = self.now.max(due);
            self.tell(Input::Tick);
        }
        self.now = time;
    }

    pub fn wait(&mut self, duration: Duration) {
        self.wait_until(self.now + duration);
    }

    pub fn attach(&mut self, transport: Transport, edit: impl FnOnce(&mut Attach)) -> Result<Attached, Refusal> {
        self.ids += 1;
        let id = Uuid::from_u128(self.ids);
        let mut attach = attach(Attached { session: SessionId(id), connection: ConnectionId(id) }, transport);
        edit(&mut attach);
        let attached = self.apply(Input::Attach(Box::new(attach)))?.unwrap();
        if transport == Transport::Websocket {
            self.held.push(LocalSocket { connection: attached.connection, last_input: Time::default() });
        }
        Ok(attached)
    }

    pub fn connect(&mut self) -> Attached {
        self.attach(Transport::Websocket, |_| {}).unwrap()
    }

    pub fn resume(&mut self, old: Attached) -> Attached {
        self.attach(Transport::Websocket, |attach| attach.session = Some(old.session)).unwrap()
    }

    pub fn beat(&mut self, tab: Attached, idle: Option<Duration>) -> Result<Attached, Refusal> {
        self.attach(Transport::Http, |attach| {
            (attach.session, attach.continues, attach.idle) = (Some(tab.session), Some(tab.connection), idle);
        })
    }

    pub fn input(&mut self, Attached { connection, .. }: Attached, ago: Duration) {
        let last_input = self.now - ago;
        self.tell(Input::Activity { connection, last_input });
        for held in self.held.iter_mut().filter(|held| held.connection == connection) {
            held.last_input = held.last_input.max(last_input);
        }
    }

    /// Has input every minute.
    pub fn work_until(&mut self, tab: Attached, time: Time) {
        while self.now < time {
            self.wait_until(time.min(self.now + minutes(1)));
            self.input(tab, Duration::ZERO);
        }
    }

    pub fn drop_at(&mut self, tab: Attached, at: Time, reason: EndReason) {
        self.tell(Input::Drop { connection: tab.connection, end: End { at, reason } });
    }

    pub fn close(&mut self, tab: Attached) {
        self.drop_at(tab, self.now, EndReason::Closed);
    }

    pub fn bye(&mut self, tab: Attached) {
        self.drop_at(tab, self.now, EndReason::Logout);
    }

    /// What a socket reports when its last pong was just now: doubt after 20 s, and a timeout after 75.
    pub fn vanish(&mut self, tab: Attached) {
        let last_pong = self.now;
        self.wait(seconds(20));
        self.tell(Input::Doubt { connection: tab.connection, silent_since: Some(last_pong) });
        self.wait(seconds(55));
        self.drop_at(tab, last_pong, EndReason::Timeout);
    }

    pub fn set_status(&mut self, id: &str, lasts: Option<Duration>) {
        self.tell(Input::SetStatus { choice: choice(id), lasts, by: None });
    }

    pub fn join(&mut self, tab: Attached, room: &str, meta: u64) -> Result<(), Refusal> {
        let meta = Meta::new(&meta.into()).unwrap();
        self.apply(Input::Join { connection: tab.connection, room: room.parse().unwrap(), meta }).map(drop)
    }

    pub fn state(&self) -> State {
        self.record.state(Sight::Full)
    }

    /// The names of the events so far that start with `prefix`.
    pub fn events(&self, prefix: &str) -> Vec<String> {
        let name = |event: &Event| format!("{:?}", event.what).split(' ').next().unwrap().to_owned();
        self.changes
            .iter()
            .flat_map(|change| &change.events)
            .map(name)
            .filter(|name| name.starts_with(prefix))
            .collect()
    }

    pub fn timeline(&self) -> Timeline {
        timeline_of(self.changes.iter().filter(|change| change.durable))
    }

    /// An open period ends `Time::NEVER`.
    pub fn periods(&self) -> Vec<(Time, Time)> {
        let periods = self.timeline().periods.into_values().map(|period| period.row);
        periods.map(|row| (row.started_at, row.end.map_or(Time::NEVER, |end| end.at))).collect()
    }

    /// Active, idle and excluded time so far.
    pub fn totals(&self) -> [Duration; 3] {
        let mut totals = Totals::default();
        for span in self.timeline().spans.values() {
            totals += Totals::of(&span.kind, span.started_at, span.ended_at.unwrap_or(self.now));
        }
        [totals.active_ms, totals.idle_ms, totals.excluded_ms].map(|ms| Duration::from_millis(ms.try_into().unwrap()))
    }
}
