//! Sums assignments for a report: how many there were, how they ended, and for how long users were busy with them.

use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
};

use jiff::civil::Date;

use crate::{
    directory::{Space, UserId},
    presence::{Assignment, AssignmentEndReason},
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handling {
    /// Those that were offered in the range. The next four are those that ended in it.
    pub offered: u64,
    pub completed: u64,
    pub declined: u64,
    pub expired: u64,
    pub lost: u64,
    /// A user who has two chats at once is counted once.
    pub handling_ms: i64,
}

/// When each user had work in hand.
type Spans = BTreeMap<UserId, Vec<Range<Time>>>;

pub struct HandlingTally<'a> {
    space: &'a Space,
    dates: RangeInclusive<Date>,
    now: Time,
    groups: BTreeMap<String, (Handling, Spans)>,
}

impl<'a> HandlingTally<'a> {
    pub fn new(space: &'a Space, dates: RangeInclusive<Date>, now: Time) -> Self {
        Self { space, dates, now, groups: BTreeMap::new() }
    }

    /// `group_on` names the assignment's group on a date.
    pub fn add(&mut self, user: &UserId, assignment: &Assignment, group_on: impl Fn(Date) -> String) {
        let Self { space, dates, now, groups } = self;
        let calendar = space.calendar_of(assignment.department.as_ref());
        let range = calendar.start_of(*dates.start())..calendar.end_of(*dates.end());
        if range.contains(&assignment.offered_at) {
            groups.entry(group_on(calendar.date_of(assignment.offered_at))).or_default().0.offered += 1;
        }
        if let Some(end) = assignment.end.filter(|end| range.contains(&end.at)) {
            let (counts, _) = groups.entry(group_on(calendar.date_of(end.at))).or_default();
            *match end.reason {
                AssignmentEndReason::Completed => &mut counts.completed,
                AssignmentEndReason::Declined => &mut counts.declined,
                AssignmentEndReason::Expired => &mut counts.expired,
                AssignmentEndReason::Lost => &mut counts.lost,
            } += 1;
        }
        let Some(accepted_at) = assignment.accepted_at else { return };
        let until = assignment.end.map_or(*now, |end| end.at).min(range.end);
        for (date, from, to) in calendar.pieces(accepted_at.max(range.start), until) {
            let busy = groups.entry(group_on(date)).or_default().1.entry(user.clone()).or_default();
            match busy.last_mut().filter(|last| (last.start..=last.end).contains(&from)) {
                Some(last) => last.end = last.end.max(to),
                None => busy.push(from..to),
            }
        }
    }

    pub fn finish(self) -> BTreeMap<String, Handling> {
        let sum = |(counts, users): (_, BTreeMap<_, _>)| Handling {
            handling_ms: users.into_values().map(union_ms).sum(),
            ..counts
        };
        self.groups.into_iter().map(|(key, group)| (key, sum(group))).collect()
    }
}

fn union_ms(mut ranges: Vec<Range<Time>>) -> i64 {
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut sum, mut reach) = (0, Time(i64::MIN));
    for Range { start, end } in ranges {
        sum += (end.0 - start.max(reach).0).max(0);
        reach = reach.max(end);
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use jiff::ToSpan;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{presence::OfferId, time::Calendar};

    #[test]
    fn handling_time_agrees_with_a_count_of_every_minute_across_a_clock_change() {
        let (calendar, first) = (Calendar::named("Europe/Berlin").unwrap(), Date::constant(2025, 10, 25));
        let range = calendar.start_of(first)..calendar.end_of(first + 2.days());
        let space = Space::new(Default::default(), calendar.0.clone());
        let minute = |number: i64| Time(range.start.0 + number * 60_000);
        for seed in 0..20 {
            let (mut random, now) = (StdRng::seed_from_u64(seed), 4000 + 30 * seed as i64);
            let (mut tally, mut busy) =
                (HandlingTally::new(&space, first..=first + 2.days(), minute(now)), BTreeSet::new());
            for _ in 0..40 {
                let (user, from) = (["ada", "bob"][random.random_range(0..2)], random.random_range(-300..now));
                let to = from + random.random_range(0..400);
                let open = Assignment {
                    id: "work".parse().unwrap(),
                    offer: OfferId(Default::default()),
                    channel: "chat".parse().unwrap(),
                    department: None,
                    position: None,
                    offered_at: minute(from - 1),
                    accept_by: None,
                    accepted_at: Some(minute(from)),
                    end: None,
                };
                let assignment = if to < now { open.ended(minute(to), AssignmentEndReason::Lost) } else { open };
                tally.add(&user.parse().unwrap(), &assignment, |date| date.to_string());
                busy.extend((from..to.min(now)).map(minute).filter(|at| range.contains(at)).map(|at| (user, at)));
            }
            let mut counted = BTreeMap::<String, i64>::new();
            busy.iter().for_each(|(_, at)| *counted.entry(calendar.date_of(*at).to_string()).or_default() += 60_000);
            let summed = tally.finish().into_iter().map(|(date, handling)| (date, handling.handling_ms));
            assert_eq!(BTreeMap::from_iter(summed.filter(|(_, ms)| *ms > 0)), counted, "seed {seed}");
        }
    }
}
