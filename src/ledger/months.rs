//! Sums days into months, so that a long report reads fewer rows, and defines the totals that a report adds up.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::days::{Day, DayKey, Totals};
use crate::directory::StatusId;

/// The figures that can be summed over any number of days and users.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub totals: Totals,
    pub status_ms: BTreeMap<StatusId, i64>,
    pub sessions: i64,
}

impl Tally {
    pub fn add_day(&mut self, day: &Day) {
        self.count(day, 1);
    }

    pub fn add(&mut self, other: &Self) {
        self.totals += other.totals;
        self.sessions += other.sessions;
        other.status_ms.iter().for_each(|(status, ms)| self.add_status(status, *ms));
    }

    pub fn add_status(&mut self, status: &str, ms: i64) {
        match self.status_ms.get_mut(status) {
            None if ms == 0 => {}
            Some(existing) if *existing + ms == 0 => _ = self.status_ms.remove(status),
            Some(existing) => *existing += ms,
            None => _ = self.status_ms.insert(StatusId::stored(status), ms),
        }
    }

    /// `sign` is 1 to add the day, and -1 to subtract it.
    pub fn count(&mut self, day: &Day, sign: i64) {
        let Totals { active_ms, idle_ms, excluded_ms, corrected_ms } = day.totals;
        let [active_ms, idle_ms, excluded_ms, corrected_ms] =
            [active_ms, idle_ms, excluded_ms, corrected_ms].map(|ms| sign * ms);
        self.totals += Totals { active_ms, idle_ms, excluded_ms, corrected_ms };
        self.sessions += sign * i64::from(day.sessions);
        day.status_ms.iter().for_each(|(status, ms)| self.add_status(status, sign * ms));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Month {
    pub tally: Tally,
    /// A bitmask of the days that have time: see [`Self::bit`]. If a user was in two departments on one day, a count
    /// would include that day twice when the rows are merged, and a bitmask does not.
    pub dates: i32,
}

impl Month {
    pub fn bit(date: Date) -> i32 {
        1 << (date.day() - 1)
    }

    pub fn add(&mut self, date: Date, day: &Day) {
        self.tally.count(day, 1);
        self.dates |= if day.has_time() { Self::bit(date) } else { 0 };
    }

    pub fn remove(&mut self, date: Date, day: &Day) {
        self.tally.count(day, -1);
        self.dates &= !Self::bit(date);
    }
}

impl DayKey {
    /// The key of the month that this day is summed into.
    pub fn month(&self) -> Self {
        Self { date: self.date.first_of_month(), ..self.clone() }
    }
}

pub fn months(days: &BTreeMap<DayKey, Day>) -> BTreeMap<DayKey, Month> {
    let mut months = BTreeMap::<DayKey, Month>::new();
    days.iter().for_each(|(key, day)| months.entry(key.month()).or_default().add(key.date, day));
    months
}
