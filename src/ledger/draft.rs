//! Supports a read-modify-write of one user's history: a [`Window`] says which rows to load, a [`Draft`] holds them
//! while they are edited, and [`differences`] finds the rows to save.
//!
//! A day is *fixed* once retention has deleted its spans, or an admin has locked it. Its totals are kept as they are.

use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
    time::Duration,
};

use jiff::civil::Date;

use super::timeline::Timeline;
use crate::{
    directory::{Lock, Space},
    presence::PeriodRow,
    time::Time,
};

/// If a zone turns its clocks back across midnight, the previous date recurs after the next has begun. This is the
/// margin allowed for that.
const DATE_RETURNS_WITHIN: Duration = Duration::from_secs(3 * 3600);

/// Whether a write that affects the time `extent` must load a period with these times. For an open period, pass
/// `Time::NEVER` as `ended_at`.
pub fn touches(extent: &Range<Time>, started_at: Time, ended_at: Time) -> bool {
    ended_at >= extent.start && started_at <= extent.end
}

/// The whole days, in every zone of the space, that a write has to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    pub first_date: Date,
    pub last_date: Date,
    /// The write needs the sessions that overlap the time from `from` to `to`, both included.
    pub from: Time,
    pub to: Time,
}

impl Window {
    /// The window that covers `extent` and all of `periods`, which are those that the extent [`touches`].
    pub fn around<'a>(space: &Space, extent: &Range<Time>, periods: impl Iterator<Item = &'a PeriodRow>) -> Self {
        let Range { mut start, mut end } = *extent;
        for period in periods {
            start = start.min(period.started_at);
            end = end.max(period.end.map_or(Time::NEVER, |end| end.at));
        }
        let dates = |times: [Time; 2]| space.calendars().flat_map(move |calendar| times.map(|at| calendar.date_of(at)));
        let first_dates = space.calendars().flat_map(|calendar| calendar.pieces(start, start + DATE_RETURNS_WITHIN));
        let first_date = first_dates.map(|(date, ..)| date).fold(space.earliest_date(start), Date::min);
        let last_date = match end {
            Time::NEVER => Date::MAX,
            _ => dates([end, end + DATE_RETURNS_WITHIN]).fold(first_date, Date::max),
        };
        // If a time zone has changed, the first day that is not fixed may begin before its midnight.
        let (fixed_before, fixed_at) = (space.fixed_before(), *space.fixed_between().start());
        let last_date = if end >= fixed_at { last_date.max(fixed_before) } else { last_date };
        let Range { start: midnight, end: to } = space.times_of(&(first_date..=last_date));
        let from = if first_date <= fixed_before { midnight.min(fixed_at) } else { midnight };
        Self { first_date, last_date, from, to: to + DATE_RETURNS_WITHIN }
    }

    pub fn dates(&self) -> RangeInclusive<Date> {
        self.first_date..=self.last_date
    }

    /// The write needs the spans that start in this range. Ended spans are split at UTC midnight, so none that starts
    /// earlier can reach into the window.
    pub fn span_starts(&self) -> RangeInclusive<Time> {
        self.from.utc_midnight()..=self.to
    }
}

/// A [`Window`] of one user's history: as it is stored, and as it is being edited.
pub struct Draft {
    pub timeline: Timeline,
    pub stored: Timeline,
    window: Window,
}

impl Draft {
    pub fn new(stored: Timeline, window: Window) -> Self {
        Self { timeline: stored.clone(), stored, window }
    }

    /// Recomputes the days that are not fixed. A day whose sessions retention may have deleted keeps at least its
    /// stored session count.
    pub fn sum_days(&mut self, space: &Space) {
        self.timeline.sum_days(space);
        self.timeline.days.retain(|key, _| self.window.dates().contains(&key.date));
        for (key, day) in self.timeline.days.iter_mut().filter(|(_, day)| day.first_online_at < space.sessions_since) {
            day.sessions = self.stored.days.get(key).map_or(day.sessions, |stored| stored.sessions.max(day.sessions));
        }
    }

    /// Adds to the days that `lock` is about to fix their part of the open span, which reports have been adding.
    pub fn sum_open_span(&mut self, space: &Space, lock: &Lock) {
        let mut ended = Self::new(self.stored.clone(), self.window);
        for span in ended.timeline.spans.values_mut().filter(|span| span.ended_at.is_none()) {
            span.ended_at = Some(lock.end().of(span.kind.department.as_ref())).filter(|end| span.started_at < *end);
        }
        ended.sum_days(space);
        self.timeline.days.extend(ended.timeline.days.into_iter().filter(|(key, _)| Some(key.date) <= lock.through()));
    }
}

/// Each key that was added, changed or removed, with its stored value and its new value.
pub fn differences<'a, K: Ord, V: PartialEq>(
    stored: &'a BTreeMap<K, V>,
    now: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let changed = changed(now, stored).map(|(key, value)| (key, stored.get(key), Some(value)));
    changed.chain(gone(now, stored).map(|(key, value)| (key, Some(value), None)))
}

/// The entries of `now` that are new or differ from `stored`.
pub fn changed<'a, K: Ord, V: PartialEq>(
    now: &'a BTreeMap<K, V>,
    stored: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V)> {
    now.iter().filter(|(key, value)| stored.get(key) != Some(value))
}

/// The entries of `stored` that are missing from `now`.
pub fn gone<'a, K: Ord, V>(
    now: &'a BTreeMap<K, V>,
    stored: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V)> {
    stored.iter().filter(|(key, _)| !now.contains_key(key))
}
