//! What must hold once the faults have stopped.

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use futures_util::FutureExt;
use itertools::Itertools;

use super::{
    archive::space,
    settings::{GRACE, HTTP_TIMEOUT, LEASE},
    world::World,
};
use crate::{
    directory::Key,
    presence::{AssignmentState, State, roster::tests::assert_indexes_agree},
    time::Time,
};

/// Every span, without the ids that differ from run to run.
pub type Ledger = Vec<(Key, Range<Time>, State)>;

/// How long after a fault its effects may last: a node is given up after a lease and a hold, an HTTP session after its
/// timeout, and either can then be resumed for a grace.
fn aftermath() -> Duration {
    LEASE * 2 + HTTP_TIMEOUT + GRACE
}

/// No ghost, and nobody missing: in the live store, and in history, which credits each in the state that they are in.
pub fn exactly_those_here_are_online(world: &World) {
    let here: BTreeSet<&Key> = world.tabs.iter().filter(|tab| tab.is_open()).map(|tab| &tab.key).collect();
    let (online, open) = (world.shared.lock().online(), world.database.0.lock().open_periods());
    assert_eq!(BTreeSet::from_iter(online.keys()), here, "the live store");
    assert_eq!(BTreeSet::from_iter(open.keys()), here, "history");
    for (key, record) in online.iter().filter(|(_, record)| record.changed_at + LEASE < world.clock.now()) {
        assert!(record.agrees_with(open.get(key)), "{key:?} is credited as {:?}, but is {record:?}", open[key]);
    }
}

/// Every node's counts and indexes are those of a full scan of the store.
pub fn every_roster_is_true(world: &World) {
    let (space, members) = (Arc::new(space()), world.shared.lock().members());
    for (_, engine) in world.machines.iter().filter_map(|machine| machine.serving()) {
        let roster = engine.rosters.as_heard(&space.id).now_or_never().expect("the roster is loaded").unwrap();
        let recent_since = engine.clock.now() - engine.timings.recent_window;
        roster.ask(|roster| assert_indexes_agree(roster, &space, &members, recent_since));
    }
}

pub fn history_has_the_open_assignments(world: &World) {
    let (tables, members) = (world.database.0.lock(), world.shared.lock().members());
    let live = Vec::from_iter(members.iter().flat_map(|(_, record)| &record.workload().open));
    assert!(live.iter().map(|open| &open.id).all_unique(), "some work is open twice: {live:?}");
    let stored = tables.assignments.values().flat_map(|own| own.values()).filter(|stored| stored.end.is_none());
    assert_eq!(BTreeSet::from_iter(stored.map(|open| open.offer)), live.iter().map(|open| open.offer).collect());
}

/// For when everyone has left. The only ones that may be missing are those that were lost with both a node and the store.
pub fn every_assignment_has_ended_once(world: &World) {
    let (tables, shared) = (world.database.0.lock(), world.shared.lock());
    let changes =
        shared.committed.iter().map(|(.., change)| change).filter(|change| !shared.unguarded.contains(change));
    let made = changes.flat_map(|change| &change.events).filter_map(|event| event.what.assignment());
    for assignment in made.chain(&tables.feed) {
        let steps =
            Vec::from_iter(tables.feed.iter().filter(|step| step.offer == assignment.offer).map(|step| step.state()));
        assert!(
            steps.is_sorted_by(|one, next| one < next) && steps.last() == Some(&AssignmentState::Ended),
            "{assignment:?}: {steps:?}"
        );
    }
}

pub fn the_ledger_is_sound(world: &World) -> Ledger {
    let (tables, shared, mut ledger) = (world.database.0.lock(), world.shared.lock(), Ledger::new());
    for (key, timeline) in &tables.timelines {
        let extent = |started_at, end: Option<Time>| started_at..end.expect("everything has ended");
        let mut periods: Vec<_> = timeline
            .periods
            .values()
            .map(|period| extent(period.row.started_at, period.row.end.map(|end| end.at)))
            .collect();
        periods.sort_by_key(|period| (period.start, period.end));
        let spans: Vec<_> = timeline.spans.values().map(|span| extent(span.started_at, span.ended_at)).collect();
        for list in [&periods, &spans] {
            assert!(list.is_sorted_by(|one, next| one.end <= next.start), "{key:?} has time twice: {list:?}");
        }
        assert_eq!(
            timeline.sessions.values().find(|session| session.row.end.is_none()),
            None,
            "{key:?} has an open session"
        );
        assert_eq!(joined(&spans), joined(&periods), "{key:?} has spans that do not tile its periods");
        let mut recomputed = timeline.clone();
        recomputed.sum_days(&space());
        assert_eq!(timeline.days, recomputed.days, "{key:?} has days that are not the sums of its spans");
        matches_the_clients_record(world, key, &spans);
        periods.iter().for_each(|period| ends_when_its_user_left(world, key, period));
        ledger.extend(
            spans.into_iter().zip(timeline.spans.values()).map(|(extent, span)| (key.clone(), extent, span.kind.state)),
        );
    }
    for (.., change) in shared.committed.iter().filter(|(.., change)| !shared.unguarded.contains(change)) {
        for period in change.periods.iter().filter(|period| period.end.is_some()) {
            let stored = tables.timelines[&change.key].periods.get(&period.id);
            assert!(stored.is_some_and(|stored| stored.row.started_at <= period.started_at), "{period:?} is lost");
        }
    }
    ledger
}

/// The time that ranges in order cover, as the fewest ranges.
fn joined(ranges: &[Range<Time>]) -> Vec<Range<Time>> {
    let ranges = Vec::from_iter(ranges.iter().filter(|range| !range.is_empty()));
    ranges.chunk_by(|one, next| one.end == next.start).map(|run| run[0].start..run[run.len() - 1].end).collect()
}

fn covered(ranges: &[Range<Time>], at: Time) -> bool {
    ranges.iter().any(|range| range.contains(&at))
}

/// Whatever the faults, no period goes on for more than a grace after the last of its user's tabs was closed.
fn ends_when_its_user_left(world: &World, key: &Key, period: &Range<Time>) {
    let open: Vec<_> = world.tabs.iter().filter(|tab| tab.key == *key).flat_map(|tab| tab.open.clone()).collect();
    // This grace is shorter than the shortest freeze that a node notices, which the default one is not.
    let slack = GRACE + Duration::from_millis(750);
    let was_here = open.iter().any(|open| open.start <= period.end + slack && period.end <= open.end + slack);
    assert!(was_here || period.end <= period.start + slack, "{key:?} is credited {period:?}, but was here {open:?}");
}

/// Away from faults, time is credited if the user was here, and not if they had left more than a grace before.
fn matches_the_clients_record(world: &World, key: &Key, credited: &[Range<Time>]) {
    let open: Vec<_> = world.tabs.iter().filter(|tab| tab.key == *key).flat_map(|tab| tab.open.clone()).collect();
    let widened = |ranges: &[Range<Time>], before, after| {
        Vec::from_iter(ranges.iter().map(|range| range.start - before..range.end + after))
    };
    // A crash loses what happened since the node's last sign of life or the session's last heartbeat.
    let troubled = widened(&Vec::from_iter(world.faults.iter().map(|(.., time)| time.clone())), LEASE, aftermath());
    // A node whose clock has stepped creeps after it, by 5 ms in each second of the run.
    let perhaps_here = widened(&open, Duration::from_millis(300), GRACE + HTTP_TIMEOUT);
    // Connecting takes a moment, and a tab that leaves between two heartbeats may go unheard.
    let surely_here: Vec<_> = open.iter().map(|open| open.start + LEASE..open.end - LEASE).collect();
    for at in
        (open[0].start.0 - 60_000..world.clock.now().0).step_by(100).map(Time).filter(|at| !covered(&troubled, *at))
    {
        if covered(credited, at) {
            assert!(covered(&perhaps_here, at), "{key:?} is credited at {at:?}, but was here only {open:?}");
        } else {
            assert!(!covered(&surely_here, at), "{key:?} was here at {at:?}, but is credited only {credited:?}");
        }
    }
}
