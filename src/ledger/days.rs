//! Sums a user's corrected spans into days, each in the time zone of its department. A day has one row for each department and
//! position that the user had during it.

use std::{collections::BTreeMap, ops::AddAssign};

use jiff::civil::Date;

use super::overlay::Piece;
use crate::{
    directory::{DepartmentId, PositionId, Space, StatusId},
    presence::{SpanKind, State},
    time::Time,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub active_ms: i64,
    pub idle_ms: i64,
    pub excluded_ms: i64,
    /// How much more online time there is than was recorded. It is negative if there is less.
    pub corrected_ms: i64,
}

impl Totals {
    /// The time from `from` to `to`, counted as active, idle or excluded according to `kind`.
    pub fn of(kind: &SpanKind, from: Time, to: Time) -> Self {
        let ms = (to.0 - from.0).max(0);
        match (kind.excluded, kind.state) {
            (Some(_), _) => Self { excluded_ms: ms, ..Self::default() },
            (None, State::Active) => Self { active_ms: ms, ..Self::default() },
            (None, _) => Self { idle_ms: ms, ..Self::default() },
        }
    }

    pub fn online_ms(&self) -> i64 {
        self.active_ms + self.idle_ms
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.active_ms += other.active_ms;
        self.idle_ms += other.idle_ms;
        self.excluded_ms += other.excluded_ms;
        self.corrected_ms += other.corrected_ms;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayKey {
    pub date: Date,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Day {
    pub totals: Totals,
    /// Milliseconds in each status. Excluded time is left out, so the values add up to the online time.
    pub status_ms: BTreeMap<StatusId, i64>,
    /// A session counts only on the day it started, so that the counts of several days can be added.
    pub sessions: i32,
    /// These two are [`Self::NO_TIMES`] if all the time is voided, or if the user is anonymised.
    pub first_online_at: Time,
    pub last_offline_at: Time,
}

impl Day {
    /// Any real times replace these in a merge.
    pub const NO_TIMES: (Time, Time) = (Time::NEVER, Time(0));

    pub fn merge(&mut self, other: &Self) {
        self.totals += other.totals;
        for (status, ms) in &other.status_ms {
            *self.status_ms.entry(status.clone()).or_default() += ms;
        }
        self.sessions += other.sessions;
        self.first_online_at = self.first_online_at.min(other.first_online_at);
        self.last_offline_at = self.last_offline_at.max(other.last_offline_at);
    }

    pub(super) fn has_time(&self) -> bool {
        self.totals.online_ms() + self.totals.excluded_ms > 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.totals == Totals::default() && self.sessions == 0
    }

    /// Takes away the latest part of the day, or returns `None` if the day does not hold that much. The result's
    /// `last_offline_at` is out of date.
    pub(super) fn without(mut self, part: &Self) -> Option<Self> {
        let take = |from: &mut i64, ms: i64| (*from >= ms).then(|| *from -= ms);
        take(&mut self.totals.active_ms, part.totals.active_ms)?;
        take(&mut self.totals.idle_ms, part.totals.idle_ms)?;
        take(&mut self.totals.excluded_ms, part.totals.excluded_ms)?;
        for (status, ms) in &part.status_ms {
            take(self.status_ms.get_mut(status)?, *ms)?;
        }
        self.status_ms.retain(|_, ms| *ms > 0);
        self.sessions = Some(self.sessions - part.sessions).filter(|left| *left >= 0)?;
        Some(self)
    }

    /// Adds a part that comes after all the time that the day has.
    pub(super) fn followed_by(mut self, part: &Self) -> Self {
        let first_online_at = if self.has_time() { self.first_online_at } else { Time::NEVER };
        (self.first_online_at, self.last_offline_at) = (first_online_at, part.last_offline_at);
        self.merge(part);
        self
    }
}

/// Sums one user's time from the end of the fixed days up to `until`. What falls on a fixed date is added to the first day
/// after those. This happens if they were summed in another zone, and ensures that no hour is lost or counted twice.
///
/// `session_starts` must be sorted in ascending order.
pub fn days<'a>(
    pieces: impl IntoIterator<Item = Piece<'a>>,
    session_starts: &[Time],
    space: &Space,
    until: Time,
) -> BTreeMap<DayKey, Day> {
    let started_before = |time| session_starts.partition_point(|start| *start < time);
    let (mut days, first) = (BTreeMap::<DayKey, Day>::new(), space.fixed_before());
    for piece in pieces {
        let (counted, recorded) = (piece.counted(), piece.recorded.map(|span| &span.kind));
        let Some(kind) = counted.as_deref().or(recorded) else { continue };
        let (calendar, since) = (space.calendar_of(kind.department.as_ref()), space.fixed_at(kind.department.as_ref()));
        for (date, from, to) in calendar.pieces(piece.times.start.max(since), piece.times.end.min(until)) {
            let [totals, as_recorded] = [counted.as_deref(), recorded]
                .map(|kind| kind.map(|kind| Totals::of(kind, from, to)).unwrap_or_default());
            let sessions = if recorded.is_some() { started_before(to) - started_before(from) } else { 0 };
            let (first_online_at, last_offline_at) = if counted.is_some() { (from, to) } else { Day::NO_TIMES };
            let part = Day {
                totals: Totals { corrected_ms: totals.online_ms() - as_recorded.online_ms(), ..totals },
                status_ms: (totals.online_ms() > 0)
                    .then(|| (kind.status.clone(), totals.online_ms()))
                    .into_iter()
                    .collect(),
                sessions: sessions.try_into().unwrap_or(i32::MAX),
                first_online_at,
                last_offline_at,
            };
            let (department, position) = (kind.department.clone(), kind.position.clone());
            let key = DayKey { date: date.max(first), department, position };
            days.entry(key).and_modify(|day| day.merge(&part)).or_insert(part);
        }
    }
    days.retain(|_, day| !day.is_empty());
    days
}
