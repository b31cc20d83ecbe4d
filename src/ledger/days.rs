//! Sums a user's spans into days of the space's time zone. A day has one row for each department and position that the
//! user had during it.

use std::{collections::BTreeMap, ops::AddAssign};

use jiff::civil::Date;

use super::span::Span;
use crate::{
    directory::{DepartmentId, PositionId, StatusId},
    presence::{SpanKind, State},
    time::{Calendar, Time},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub active_ms: i64,
    pub idle_ms: i64,
    pub excluded_ms: i64,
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
    pub first_online_at: Time,
    pub last_offline_at: Time,
}

impl Day {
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
        self.totals != Totals::default()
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

/// Sums one user's ended spans into days. `session_starts` must be sorted in ascending order.
pub fn days<'a>(
    spans: impl IntoIterator<Item = &'a Span>,
    session_starts: &[Time],
    calendar: &Calendar,
) -> BTreeMap<DayKey, Day> {
    let started_before = |time| session_starts.partition_point(|start| *start < time);
    let mut days = BTreeMap::<DayKey, Day>::new();
    for Span { started_at, ended_at, kind, .. } in spans {
        for (date, from, to) in calendar.pieces(*started_at, ended_at.unwrap_or(*started_at)) {
            let totals = Totals::of(kind, from, to);
            let piece = Day {
                totals,
                status_ms: kind
                    .excluded
                    .is_none()
                    .then(|| (kind.status.clone(), totals.online_ms()))
                    .into_iter()
                    .collect(),
                sessions: (started_before(to) - started_before(from)).try_into().unwrap_or(i32::MAX),
                first_online_at: from,
                last_offline_at: to,
            };
            let key = DayKey { date, department: kind.department.clone(), position: kind.position.clone() };
            days.entry(key).and_modify(|day| day.merge(&piece)).or_insert(piece);
        }
    }
    days
}
