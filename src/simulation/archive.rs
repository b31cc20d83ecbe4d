//! A stand-in for the database: tables in memory, written by the same plan as the SQL ones.
//!
//! It can be away, and every fifth write is done but reported as failed, so that its entries come again.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use async_trait::async_trait;
use jiff::tz::TimeZone;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::settings::CAPACITY;
use crate::{
    directory::{Key, Space, SpaceId},
    history::{Archive, Error, Result, StoredUser},
    ledger::{
        Assignments, Draft, Entry, SignOfLife, Tail, Timeline, UserPlan, Window, WritePlan, differences, touches,
    },
    presence::{Assignment, End, NodeId, OfferId, OpenPeriod, PeriodId, Record, Unsaved, tests::open_in},
    time::Time,
};

#[derive(Default)]
pub struct Database(pub Mutex<Tables>);

#[derive(Default)]
pub struct Tables {
    pub timelines: BTreeMap<Key, Timeline>,
    pub records: BTreeMap<Key, Record>,
    pub assignments: BTreeMap<Key, Assignments>,
    /// The steps of assignments.
    pub feed: Vec<Assignment>,
    nodes: BTreeMap<NodeId, SignOfLife>,
    unsaved: BTreeMap<NodeId, Unsaved>,
    away_until: Option<Instant>,
    writes: u64,
}

/// Its midnight is the UTC one that every run crosses.
pub fn space() -> Space {
    let capacity = BTreeMap::from([("chat".parse().unwrap(), CAPACITY)]).try_into().unwrap();
    Space { capacity, ..Space::new(SpaceId::default(), TimeZone::UTC) }
}

/// Selects the rows that the SQL writer would, and no others.
fn edit_tail<'a>(all: &Timeline, plan: &'a UserPlan<'a>, latest: &Record, since: Time) -> Option<Tail<'a>> {
    let reaches = |end: Option<End>, time| end.is_none_or(|end| end.at >= time);
    let is_named = |id| plan.changes.iter().flat_map(|change| &change.sessions).any(|row| row.id == id);
    let mut stored = Timeline { periods: all.periods.clone(), sessions: all.sessions.clone(), ..Timeline::default() };
    stored.periods.retain(|_, period| reaches(period.row.end, since));
    stored.sessions.retain(|id, session| session.row.end.is_none() || is_named(*id));
    let mut tail = Tail::new(plan, latest, stored);
    if let Some(before) = tail.anchor_before() {
        let anchor = all.spans.range(..before).rfind(|(_, span)| span.version.is_some());
        let from = tail.start_at(anchor.map(|(start, _)| *start));
        tail.stored.spans = all.spans.clone().split_off(&from);
    }
    if let Some(from) = tail.edit_spans() {
        let sessions = all.sessions.values().filter(|session| reaches(session.row.end, from));
        sessions.for_each(|session| tail.add_session(session.clone()));
    }
    if let Some(from) = tail.sum_spans(&space()) {
        tail.stored.days = all.days.clone();
        tail.stored.days.retain(|key, _| key.date >= from);
    }
    tail.edit_days(&space()).ok().map(|()| tail)
}

fn load_whole_days(all: &Timeline, space: &Space, extent: &Range<Time>) -> Draft {
    let end = |end: Option<End>| end.map_or(Time::NEVER, |end| end.at);
    let mut rows = all.clone();
    rows.periods.retain(|_, period| touches(extent, period.row.started_at, end(period.row.end)));
    let window = Window::around(space, extent, rows.periods.values().map(|period| &period.row));
    rows.spans.retain(|start, _| window.span_starts().contains(start));
    rows.sessions.retain(|_, session| touches(&(window.from..window.to), session.row.started_at, end(session.row.end)));
    rows.days.retain(|key, _| window.dates().contains(&key.date));
    Draft::new(rows, window)
}

/// Writes only the rows that differ from those that were loaded.
fn save<K: Ord + Clone, V: PartialEq + Clone>(
    table: &mut BTreeMap<K, V>,
    loaded: &BTreeMap<K, V>,
    edited: &BTreeMap<K, V>,
) {
    for (key, _, row) in differences(loaded, edited) {
        match row {
            Some(row) => table.insert(key.clone(), row.clone()),
            None => table.remove(key),
        };
    }
}

impl Tables {
    fn write(&mut self, plan: &UserPlan<'_>) {
        let latest = self.records.entry(plan.key.clone()).or_default();
        if plan.supersedes(latest.version) {
            *latest = Record::clone(plan.record());
        }
        let steps = plan.edit_assignments(self.assignments.entry(plan.key.clone()).or_default(), latest);
        self.feed.extend(steps.into_iter().map(|step| step.assignment));
        let Some(extent) = plan.extent() else { return };
        let (all, space) = (self.timelines.entry(plan.key.clone()).or_default(), space());
        let (stored, timeline) = match edit_tail(all, plan, latest, extent.start) {
            Some(tail) => (tail.stored, tail.timeline),
            None => {
                let mut draft = load_whole_days(all, &space, &extent);
                plan.edit(&mut draft, latest, &space);
                (draft.stored, draft.timeline)
            }
        };
        save(&mut all.periods, &stored.periods, &timeline.periods);
        save(&mut all.spans, &stored.spans, &timeline.spans);
        save(&mut all.sessions, &stored.sessions, &timeline.sessions);
        save(&mut all.days, &stored.days, &timeline.days);
    }

    pub fn open_periods(&self) -> BTreeMap<Key, OpenPeriod> {
        self.timelines.iter().filter_map(|(key, timeline)| Some((key.clone(), open_in(timeline)?))).collect()
    }
}

impl Database {
    pub fn stay_away(&self, time: Duration) {
        self.0.lock().away_until = Some(Instant::now() + time);
    }

    async fn open(&self) -> Result<MutexGuard<'_, Tables>> {
        tokio::time::sleep(Duration::from_millis(2)).await;
        let tables = self.0.lock();
        if tables.away_until > Some(Instant::now()) { Err(Error::Away("it is stopped".into())) } else { Ok(tables) }
    }
}

#[async_trait]
impl Archive for Database {
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let (mut tables, plan) = (self.open().await?, WritePlan::of(entries));
        plan.users.iter().for_each(|user| tables.write(user));
        tables.nodes.extend(plan.signs_of_life);
        tables.writes += 1;
        if tables.writes.is_multiple_of(5) { Err(Error::Away("the reply was lost".into())) } else { Ok(()) }
    }

    async fn find(&self, keys: &[Key]) -> Result<BTreeMap<Key, StoredUser>> {
        let tables = self.open().await?;
        let stored_user = |record: &Record| StoredUser { record: Some(record.clone()), ..StoredUser::default() };
        Ok(keys.iter().filter_map(|key| Some((key.clone(), stored_user(tables.records.get(key)?)))).collect())
    }

    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>> {
        let records = self.open().await?.records.clone().into_iter();
        Ok(records.filter(|(_, record)| !record.is_dormant() || record.changed_at >= since).collect())
    }

    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>> {
        Ok(self.open().await?.open_periods())
    }

    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>> {
        let tables = self.open().await?;
        let end = |id| tables.timelines.values().find_map(|timeline| timeline.periods.get(id)?.row.end);
        Ok(periods.iter().filter_map(|id| Some((*id, end(id)?))).collect())
    }

    async fn ended_assignments(&self, offers: &[OfferId]) -> Result<Vec<Assignment>> {
        let tables = self.open().await?;
        let stored = tables.assignments.values().flat_map(|own| own.values());
        Ok(stored.filter(|stored| stored.end.is_some() && offers.contains(&stored.offer)).cloned().collect())
    }

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, SignOfLife>> {
        Ok(self.open().await?.nodes.clone())
    }

    async fn note_unsaved(&self, node: NodeId, unsaved: &Unsaved, _: Time) -> Result<()> {
        self.open().await?.unsaved.insert(node, unsaved.clone());
        Ok(())
    }

    async fn unsaved(&self) -> Result<BTreeMap<NodeId, Unsaved>> {
        Ok(self.open().await?.unsaved.clone())
    }
}
