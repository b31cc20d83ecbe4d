use std::sync::Arc;

use itertools::Itertools;
use jiff::tz::TimeZone;
use proptest::{collection::vec, prelude::*};
use uuid::Uuid;

use super::{ImportedSession, Timeline};
use crate::{
    directory::Space,
    presence::{
        Change, Client, End, EndReason, SessionId, SessionRow, Transport,
        tests::{Rig, at, history, minutes, seeded, timeline_of},
    },
    time::{Calendar, Time},
};

/// A user's changes in order, and the same shuffled, with each arriving twice.
pub fn jumbled() -> impl Strategy<Value = (Vec<Change>, Vec<Change>)> {
    history().prop_flat_map(|changes| (Just(changes.clone()), Just([&changes[..], &changes].concat()).prop_shuffle()))
}

/// Imports rows with these starts and ends as the import `number`.
fn fill(timeline: &mut Timeline, number: u64, rows: impl IntoIterator<Item = (Time, Time)>) {
    let sessions = rows.into_iter().zip(u128::from(number) << 64..).map(|((started_at, at), id)| {
        let row = SessionRow {
            id: SessionId(Uuid::from_u128(id)),
            started_at,
            end: Some(End { at, reason: EndReason::Imported }),
            last_input: at,
            client: Arc::new(Client::new(Transport::Import)),
            department: None,
            position: None,
        };
        ImportedSession { row, status: None }
    });
    timeline.fill(sessions, number);
    timeline.tile(Time::NEVER - minutes(1440));
}

/// When the user was here, with periods that touch as one.
fn times_here(timeline: &Timeline) -> Vec<(Time, Time)> {
    let rows = timeline.periods.values().map(|period| &period.row);
    let times = rows.map(|row| (row.started_at, row.end.map_or(Time::NEVER, |end| end.at))).sorted();
    times.coalesce(|one, next| if one.1 == next.0 { Ok((one.0, next.1)) } else { Err((one, next)) }).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Times are whole minutes, so that many visits and rows touch or have no length.
    #[test]
    fn an_undo_leaves_every_visit(visits in vec((0..4u64, 0..3u64), 0..5), rows in vec((0..20u64, 0..6u64), 1..5)) {
        let mut ada = Rig::new("ada");
        for (away, stay) in visits {
            ada.wait(minutes(away));
            let tab = ada.connect();
            ada.wait(minutes(stay));
            ada.bye(tab);
        }
        let (recorded, mut timeline) = (ada.timeline(), ada.timeline());
        fill(&mut timeline, 1, rows.iter().map(|&(start, length)| (at(9, start), at(9, start + length))));
        timeline.unfill(1, &(at(9, 0)..at(10, 0)));
        prop_assert_eq!(times_here(&timeline), times_here(&recorded));
        prop_assert_eq!(timeline.sessions, recorded.sessions);
    }

    #[test]
    fn spans_tile_periods_that_never_overlap((changes, jumbled) in jumbled(), arrived: prop::sample::Index) {
        let arrived = arrived.index(jumbled.len() + 1);
        for timeline in [timeline_of(&changes), timeline_of(&jumbled[..arrived])] {
            let mut reached = Time(0);
            let mut periods = Vec::from_iter(timeline.periods.values().map(|held| &held.row));
            periods.sort_by_key(|period| (period.started_at, period.end.map_or(Time::NEVER, |end| end.at)));
            for period in periods {
                prop_assert!(reached <= period.started_at);
                reached = period.started_at;
                for span in timeline.spans.values().filter(|span| span.period == period.id) {
                    prop_assert_eq!(span.started_at, reached);
                    reached = span.ended_at.unwrap_or(Time::NEVER);
                    prop_assert!(span.started_at < reached);
                    prop_assert!(span.ended_at.is_none_or(|end| end <= span.started_at.next_utc_midnight()));
                }
                prop_assert_eq!(reached, period.end.map_or(Time::NEVER, |end| end.at));
            }
        }
    }

    #[test]
    fn repeating_or_reordering_changes_leaves_the_same_rows((changes, jumbled) in jumbled()) {
        prop_assert_eq!(timeline_of(&jumbled), timeline_of(&changes));
    }
}

#[test]
fn a_late_end_of_no_length_does_not_swallow_the_next_period() {
    let mut ada = Rig::new("ada");
    let first = ada.connect();
    ada.bye(first);
    let second = ada.connect();
    ada.wait(minutes(1));
    ada.bye(second);
    assert_eq!(timeline_of([0, 3, 2, 1].map(|index| &ada.changes[index])), ada.timeline());
}

#[test]
fn a_period_is_shared_among_local_days() {
    let mut ada = Rig::new("ada");
    ada.wait_until(at(18, 28));
    let tab = ada.connect();
    ada.work_until(tab, at(18, 33));
    ada.bye(tab);
    let mut timeline = ada.timeline();
    timeline.sum_days(&Space::new(Default::default(), TimeZone::get("Asia/Kolkata").unwrap()));
    let days = timeline.days.iter().map(|(key, day)| (key.date.day(), day.totals.online_ms(), day.sessions));
    assert_eq!(Vec::from_iter(days), [(2, 120_000, 1), (3, 180_000, 0)]);
}

#[test]
fn days_are_as_long_as_their_zone_makes_them() {
    let days = [
        ("Europe/Berlin", "2025-10-26", 25),
        ("Europe/Berlin", "2025-03-30", 23),
        ("America/Santiago", "2025-09-07", 23),
    ];
    for (zone, date, hours) in days {
        let (calendar, date) = (Calendar::named(zone).unwrap(), date.parse().unwrap());
        let pieces = calendar.pieces(calendar.start_of(date) - minutes(600), calendar.end_of(date) + minutes(600));
        let length_ms: i64 = pieces.filter(|piece| piece.0 == date).map(|(_, from, to)| to.0 - from.0).sum();
        assert_eq!(length_ms, hours * 3_600_000, "{zone} {date}");
    }
}

#[test]
fn a_period_of_no_length_is_itself_again_after_an_undo() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.bye(tab);
    let rows = |timeline: &Timeline| Vec::from_iter(timeline.periods.values().map(|period| period.row.clone()));
    for row in [(at(8, 0), at(9, 0)), (at(8, 0), at(10, 0)), (at(9, 0), at(10, 0)), (at(9, 0), at(9, 0))] {
        let mut timeline = ada.timeline();
        fill(&mut timeline, 1, [row]);
        timeline.unfill(1, &(row.0..row.1));
        assert_eq!(rows(&timeline), rows(&ada.timeline()), "{row:?}");
    }
}

#[test]
fn a_row_of_no_length_goes_with_its_own_import_alone() {
    let (mut timeline, times) = (Timeline::default(), at(8, 0)..at(10, 0));
    fill(&mut timeline, 1, [(times.start, times.end)]);
    fill(&mut timeline, 2, [(at(9, 0), at(9, 0))]);
    timeline.unfill(1, &times);
    assert_eq!(times_here(&timeline), [(at(9, 0), at(9, 0))]);
    timeline.unfill(2, &times);
    assert_eq!(timeline, Timeline::default());
}
