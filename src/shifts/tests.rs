use std::{collections::BTreeMap, ops::Range};

use jiff::civil::Date;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;
use crate::{
    directory::{ShiftId, Space, StatusId, Unit, UserId},
    time::{Calendar, Time},
};

const HOUR: i64 = 3600;
/// `training` has been deleted, and so counts as work.
const STATUSES: [&str; 5] = ["available", "meeting", "break", "invisible", "training"];
const CLOCK_CHANGES: [(&str, &str); 4] = [
    ("Europe/Berlin", "2025-10-26"),
    ("Europe/Berlin", "2024-03-31"),
    ("America/Havana", "2020-11-01"),
    ("Australia/Lord_Howe", "2024-04-07"),
];

fn space(zone: &str) -> Space {
    let mut space = Space::new(Default::default(), Calendar::named(zone).unwrap().0);
    space.statuses.iter_mut().filter(|status| &*status.id == "invisible").for_each(|status| status.is_work = false);
    space
}

fn shift(times: Range<Time>, activities: Vec<Activity>) -> Shift {
    Shift {
        id: ShiftId::stored("s"),
        user: UserId::stored("ada"),
        times,
        activities,
        unit: Unit::default(),
        import: None,
    }
}

#[test]
fn a_night_shift_with_a_late_start_and_a_long_break() {
    let at = |hour: i64, minute: i64| Time((hour * HOUR + minute * 60) * 1000);
    let status = StatusId::stored;
    let shifts =
        [shift(at(22, 0)..at(30, 0), vec![Activity { status: status("break"), start: at(26, 0), end: at(26, 30) }])];
    let online =
        [(at(22, 10)..at(26, 10), "available"), (at(26, 10)..at(26, 45), "break"), (at(26, 45)..at(30, 20), "busy")];
    let online = online.map(|(times, id)| Online { times, status: status(id) });
    let (_, outcome) = outcomes(&shifts, &online, &space("UTC"), at(40, 0)).next().unwrap();
    let Outcome { scheduled_ms, online_ms, worked_ms, late_ms, left_early_ms, extra_ms, adherent_ms, .. } = outcome;
    let seconds =
        [scheduled_ms, online_ms, worked_ms, late_ms, left_early_ms, extra_ms, adherent_ms].map(|ms| ms / 1000);
    assert_eq!(seconds, [28_800, 29_400, 27_300, 600, 0, 1200, 26_700]);
    assert_eq!(format!("{:.3} {:.3}", outcome.adherence().unwrap(), outcome.conformance().unwrap()), "0.927 1.011");
}

/// Three days around a clock change.
struct Case {
    space: Space,
    start: Time,
    now: Time,
    shifts: Vec<Shift>,
    online: Vec<Online>,
}

/// Ranges in order that do not overlap. Their ends are even seconds, so halfway between two is a whole one. Many are
/// on a half hour, so that they touch each other and those of other lists.
fn ranges(random: &mut StdRng, within: Range<Time>, longest: i64, longest_gap: i64) -> Vec<Range<Time>> {
    let (mut ranges, mut at) = (Vec::new(), within.start);
    loop {
        let mut later = |from: Time, most: i64| {
            let step = *[2, 1800, 1800].choose(random).unwrap() * 1000;
            Time((from.0 + random.random_range(0..most * 1000)) / step * step).max(from)
        };
        let start = later(at, longest_gap);
        at = later(start, longest).min(within.end);
        if start >= within.end {
            return ranges;
        }
        ranges.extend((start < at).then_some(start..at));
    }
}

impl Case {
    fn new(seed: u64) -> Self {
        let (mut random, (zone, day)) =
            (StdRng::seed_from_u64(seed), CLOCK_CHANGES[seed as usize % CLOCK_CHANGES.len()]);
        let (space, random) = (space(zone), &mut random);
        let start = space.calendar.start_of(day.parse::<Date>().unwrap().yesterday().unwrap());
        let (end, now) =
            (Time(start.0 + 72 * HOUR * 1000), Time(start.0 + random.random_range(30 * HOUR..76 * HOUR) * 1000));
        let status = |random: &mut StdRng| StatusId::stored(STATUSES.choose(random).unwrap());
        let mut shifts = Vec::new();
        for times in ranges(random, start..end, 14 * HOUR, 7 * HOUR) {
            let activities = ranges(random, times.clone(), 2 * HOUR, 5 * HOUR).into_iter();
            let mut activities =
                Vec::from_iter(activities.map(|Range { start, end }| Activity { status: status(random), start, end }));
            check_plan(&times, &mut activities, |_| true).unwrap();
            shifts.push(shift(times, activities));
        }
        let longest_gap = [1, 3, 16][seed as usize % 3] * HOUR;
        let online = ranges(random, start..now, 4 * HOUR, longest_gap).into_iter();
        let online = online.map(|times| Online { times, status: status(random) }).collect();
        Self { space, start, now, shifts, online }
    }

    /// Each second up to now, with the status that the user is online in.
    fn seconds(&self) -> Vec<(Time, Option<&StatusId>)> {
        let mut seconds = Vec::from_iter((self.start.0..self.now.0).step_by(1000).map(|at| (Time(at), None)));
        let index = |at: Time| ((at.0 - self.start.0) / 1000) as usize;
        for Online { times, status } in &self.online {
            seconds[index(times.start)..index(times.end)].iter_mut().for_each(|(_, is)| *is = Some(status));
        }
        seconds
    }

    fn count_every_second(&self) -> Vec<Outcome> {
        let is_work = |status: &StatusId| !["break", "invisible"].contains(&&**status);
        let mut counted = vec![Outcome { shifts: 1, absent: 1, ..Outcome::default() }; self.shifts.len()];
        for (at, status) in self.seconds() {
            // A second belongs to the shift that is nearest to its middle, if any is within two hours.
            let distance =
                |Shift { times, .. }: &Shift| (times.start.0 - at.0 - 500).max(at.0 + 500 - times.end.0).max(0);
            let (shift, sum) = self.shifts.iter().zip(&mut counted).min_by_key(|(shift, _)| distance(shift)).unwrap();
            let (distance, works) = (distance(shift), status.is_some_and(is_work));
            let count = |figure: &mut i64, holds: bool| *figure += if holds { 1000 } else { 0 };
            if distance < 2 * HOUR * 1000 {
                count(&mut sum.online_ms, status.is_some());
                count(&mut sum.worked_ms, works);
                count(&mut sum.extra_ms, works && distance > 0);
            }
            if distance == 0 {
                let planned = shift.activities.iter().find(|it| it.start <= at && at < it.end).map(|it| &it.status);
                let adheres =
                    planned.map_or(works, |planned| status.map_or(!is_work(planned), |status| status == planned));
                assert_eq!(shift.is_kept_by(status, at, &self.space), adheres);
                if status.is_some() {
                    (sum.absent, sum.left_early_ms) = (0, 0);
                }
                count(&mut sum.scheduled_ms, true);
                count(&mut sum.planned_work_ms, planned.is_none_or(is_work));
                count(&mut sum.adherent_ms, adheres);
                count(&mut sum.late_ms, sum.absent == 1);
                count(&mut sum.left_early_ms, status.is_none());
            }
        }
        let begun = counted.into_iter().zip(&self.shifts).filter(|(_, shift)| shift.times.start <= self.now);
        let finish = |sum: Outcome| match sum.absent {
            1 => Outcome { late_ms: 0, left_early_ms: 0, adherent_ms: 0, ..sum },
            _ => Outcome { late: (sum.late_ms > 0).into(), ..sum },
        };
        begun.map(|(sum, _)| finish(sum)).collect()
    }
}

#[test]
fn outcomes_agree_with_a_count_of_every_second() {
    let mut all = Outcome::default();
    for seed in 0..12 {
        let case = Case::new(seed);
        let found =
            Vec::from_iter(outcomes(&case.shifts, &case.online, &case.space, case.now).map(|(_, outcome)| outcome));
        assert_eq!(found, case.count_every_second(), "seed {seed}");
        found.into_iter().for_each(|outcome| all += outcome);
    }
    assert!(all.absent > 0 && all.late > 0 && all.late + all.absent < all.shifts, "the cases lack variety: {all:?}");
}

#[test]
fn staffing_agrees_with_a_count_of_every_second_and_follows_the_wall_clock() {
    for seed in 0..8 {
        let (case, step) = (Case::new(seed), [Step::Quarter, Step::HalfHour, Step::Hour][seed as usize % 3]);
        let calendar = &case.space.calendar;
        let mut staffing =
            Staffing::new(step.intervals(case.start, calendar).take_while(|times| times.end <= case.now));
        case.shifts.iter().for_each(|shift| staffing.add_shift(&shift.times));
        case.online.iter().for_each(|online| staffing.add_online(online));

        let mut seconds = case.seconds().into_iter();
        for interval in staffing.0 {
            let mut counted = Interval { times: interval.times.clone(), scheduled_ms: 0, status_ms: BTreeMap::new() };
            for (at, status) in seconds.by_ref().take((counted.times.end.0 - counted.times.start.0) as usize / 1000) {
                assert!(counted.times.contains(&at));
                counted.scheduled_ms += 1000 * i64::from(case.shifts.iter().any(|shift| shift.times.contains(&at)));
                status.into_iter().for_each(|status| *counted.status_ms.entry(status.clone()).or_default() += 1000);
            }
            assert_eq!(calendar.date_of(interval.times.start), calendar.date_of(Time(interval.times.end.0 - 1)));
            assert_eq!(interval, counted, "seed {seed}");
        }
    }
}

#[test]
fn a_day_with_a_clock_change_has_more_or_fewer_intervals() {
    let berlin = Calendar::named("Europe/Berlin").unwrap();
    for (date, quarters) in [("2025-10-26", 100), ("2025-03-30", 92), ("2025-06-01", 96)] {
        let date: Date = date.parse().unwrap();
        let intervals = Step::Quarter.intervals(berlin.start_of(date), &berlin);
        assert_eq!(intervals.take_while(|times| times.start < berlin.end_of(date)).count(), quarters);
    }
}
