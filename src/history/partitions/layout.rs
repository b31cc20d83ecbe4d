//! Which tables are partitioned, by which column, and which range of it a new partition gets.

use std::{ops::RangeInclusive, time::Duration};

use jiff::{
    ToSpan,
    civil::{Date, date},
    tz::Offset,
};
use rollcall_entity::OPEN;

use crate::time::Time;

pub const DAY: Duration = Duration::from_secs(86_400);
/// A statement with no bound in time locks every partition and each of its indexes, and PostgreSQL has room for some
/// thousands of locks. So once a table has this many partitions, all further ones are wide.
const MANY: usize = 240;
/// Times before these years share one partition, and so do times after them.
const YEARS: RangeInclusive<i16> = 1970..=8999;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub name: &'static str,
    pub key: PartitionKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PartitionKey {
    /// Retention counts from a row's end, and open rows get a small partition of their own. An end moves its row.
    End,
    /// The start of a span is part of its primary key, so a span never moves.
    Start,
    Cursor,
}

pub const SESSIONS: Table = Table { name: "sessions", key: PartitionKey::End };
pub const PERIODS: Table = Table { name: "periods", key: PartitionKey::End };
pub const SPANS: Table = Table { name: "spans", key: PartitionKey::Start };
pub const VISITS: Table = Table { name: "visits", key: PartitionKey::End };
pub const VIEWS: Table = Table { name: "views", key: PartitionKey::End };
pub const EVENTS: Table = Table { name: "events", key: PartitionKey::Cursor };
pub const TABLES: [Table; 6] = [SESSIONS, PERIODS, SPANS, VISITS, VIEWS, EVENTS];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub table: Table,
    /// As it is written in SQL.
    pub name: String,
    pub keys: RangeInclusive<i64>,
}

#[derive(Clone, Copy)]
enum Width {
    Day,
    Month,
    Year,
}

impl Table {
    pub fn named(name: &str) -> Option<Self> {
        TABLES.into_iter().find(|table| table.name == name)
    }

    pub fn column(self) -> &'static str {
        match self.key {
            PartitionKey::End => "ended_at",
            PartitionKey::Start => "started_at",
            PartitionKey::Cursor => "cursor",
        }
    }

    pub fn key_at(self, time: Time) -> i64 {
        time.0.saturating_mul(self.keys_per_ms())
    }

    fn time_of(self, key: i64) -> Time {
        Time(key.div_euclid(self.keys_per_ms()))
    }

    fn keys_per_ms(self) -> i64 {
        if self.key == PartitionKey::Cursor { 1000 } else { 1 }
    }

    /// The name of the counter that no ended row's length exceeds. Only a table that is partitioned by its rows' ends
    /// has one.
    pub fn longest_row_counter(self) -> String {
        format!("longest_{}", self.name)
    }

    /// Keys in the partitions that should exist at `now`: the present one, the next one, and that of open rows.
    pub fn keys_ahead(self, now: Time) -> Vec<i64> {
        let next = self.calendar_range(self.key_at(now), self.widths().0).end().saturating_add(1);
        [self.key_at(now), next].into_iter().chain((self.key == PartitionKey::End).then_some(OPEN)).collect()
    }

    /// The partition to create for `key`, which none of `existing` holds. It is cut short where it would overlap them.
    pub fn new_partition(self, key: i64, existing: &[Partition], now: Time) -> Partition {
        if key == OPEN {
            return Partition { table: self, name: format!("{}_open", self.name), keys: OPEN..=OPEN };
        }
        let (narrow, wide, far) = self.widths();
        let is_wide = existing.len() >= MANY || self.time_of(key).distance(now) > far;
        let (first, last) = self.calendar_range(key, if is_wide { wide } else { narrow }).into_inner();
        let ranges = || existing.iter().map(|partition| &partition.keys);
        let first = ranges().filter(|keys| *keys.end() < key).map(|keys| keys.end() + 1).fold(first, Ord::max);
        let last = ranges().filter(|keys| *keys.start() > key).map(|keys| keys.start() - 1).fold(last, Ord::min);
        let name = match first {
            i64::MIN => format!("{}_earliest", self.name),
            _ => format!("{}_from_{}", self.name, self.date_of(first).strftime("%Y%m%d")),
        };
        Partition { table: self, name, keys: first..=last }
    }

    /// The usual width, the width of a partition that is far from the present, and how far that is.
    fn widths(self) -> (Width, Width, Duration) {
        match self.key {
            PartitionKey::Cursor => (Width::Day, Width::Month, DAY * 60),
            _ => (Width::Month, Width::Year, DAY * 3 * 366),
        }
    }

    fn date_of(self, key: i64) -> Date {
        Offset::UTC.to_datetime(self.time_of(key).timestamp()).date()
    }

    /// The keys of the UTC day, month or year that `key` is in.
    fn calendar_range(self, key: i64, width: Width) -> RangeInclusive<i64> {
        let key_on = |day: Date| self.key_at(Time(day.duration_since(date(1970, 1, 1)).as_secs() * 1000));
        let day = self.date_of(key);
        if day.year() < *YEARS.start() {
            return i64::MIN..=key_on(date(*YEARS.start(), 1, 1)) - 1;
        }
        if day.year() > *YEARS.end() {
            return key_on(date(YEARS.end() + 1, 1, 1))..=OPEN - 1;
        }
        let (first, length) = match width {
            Width::Day => (day, 1.day()),
            Width::Month => (day.first_of_month(), 1.month()),
            Width::Year => (day.first_of_year(), 1.year()),
        };
        key_on(first)..=key_on(first + length) - 1
    }
}

/// The one of `partitions`, which are in order, that holds `key`.
pub fn holding(partitions: &[Partition], key: i64) -> Option<&Partition> {
    let index = partitions.partition_point(|partition| *partition.keys.end() < key);
    partitions.get(index).filter(|partition| partition.keys.contains(&key))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn at(day: &str) -> Time {
        format!("{day}T00:00Z").parse::<jiff::Timestamp>().unwrap().into()
    }

    #[test]
    fn a_partition_is_wider_far_from_the_present_and_stops_at_its_neighbours() {
        let now = at("2026-06-15");
        let new = |table: Table, day, existing: &[Partition]| table.new_partition(table.key_at(at(day)), existing, now);
        let keys = |table: Table, from, to| table.key_at(at(from))..=table.key_at(at(to)) - 1;
        assert_eq!(new(SPANS, "2026-02-28", &[]).keys, keys(SPANS, "2026-02-01", "2026-03-01"));
        assert_eq!(new(EVENTS, "2026-06-16", &[]).keys, keys(EVENTS, "2026-06-16", "2026-06-17"));
        assert_eq!(new(EVENTS, "2031-01-09", &[]).keys, keys(EVENTS, "2031-01-01", "2031-02-01"));
        let september = new(SPANS, "2023-09-10", &[]);
        assert_eq!(september.name, "spans_from_20230901");
        assert_eq!(new(SPANS, "2023-02-10", &[september]).keys, keys(SPANS, "2023-01-01", "2023-09-01"));
    }

    #[test]
    fn every_key_gets_a_partition_that_overlaps_no_other_and_has_its_own_name() {
        let mut random = StdRng::seed_from_u64(15);
        for table in [SESSIONS, EVENTS] {
            let mut partitions = Vec::new();
            let times = (0..2000).map(|_| table.key_at(Time(random.random_range(0..4_000_000_000_000))));
            for key in times.chain([i64::MIN, -1, 0, OPEN, OPEN - 1, OPEN / 2]) {
                if holding(&partitions, key).is_none() {
                    // The present moves too, as it does over the years or with a wrong clock.
                    let now = Time(key % 7 * 500_000_000_000);
                    partitions.push(table.new_partition(key, &partitions, now));
                    partitions.sort_by_key(|partition| *partition.keys.start());
                }
                assert!(holding(&partitions, key).is_some(), "{key}");
            }
            for pair in partitions.windows(2) {
                assert!(pair[0].keys.end() < pair[1].keys.start() && pair[0].name != pair[1].name, "{pair:?}");
            }
        }
    }
}
