use jiff::tz::TimeZone;
use proptest::prelude::*;

use crate::{
    directory::Space,
    presence::{
        Change,
        tests::{Rig, at, history, minutes, seeded, timeline_of},
    },
    time::{Calendar, Time},
};

/// A user's changes in order, and the same shuffled, with each arriving twice.
pub fn jumbled() -> impl Strategy<Value = (Vec<Change>, Vec<Change>)> {
    history().prop_flat_map(|changes| (Just(changes.clone()), Just([&changes[..], &changes].concat()).prop_shuffle()))
}

proptest! {
    #![proptest_config(seeded(300))]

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
