//! Counts how many users or sessions were online at the same time.
//!
//! [`Curve::sweep`] runs a sweep line over their online intervals, and records the peak and the total time in each time
//! bucket. [`Curve::absorb`] merges short buckets into longer ones, such as minutes into hours.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::{Calendar, Time};

/// The length of a bucket. Hours and days are the space's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum Resolution {
    #[serde(rename = "1s")]
    Second,
    #[serde(rename = "1m")]
    Minute,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "1d")]
    Day,
}

impl Resolution {
    /// The bucket that contains `time`. An hour that is repeated when daylight saving time ends is two buckets.
    pub fn around(self, time: Time, calendar: &Calendar) -> Range<Time> {
        let aligned = |length: i64, offset: i64| {
            let start = time.0 - (time.0 + offset).rem_euclid(length);
            Time(start)..Time(start + length)
        };
        match self {
            Self::Second => aligned(1000, 0),
            Self::Minute => aligned(60_000, 0),
            Self::Hour => {
                let (zone, after) = (&calendar.0, Time(time.0 + 1).timestamp());
                let hour = aligned(3_600_000, i64::from(zone.to_offset(time.timestamp()).seconds()) * 1000);
                // Some zones change their offset by half an hour, so cut the bucket at any change of offset.
                let start = zone.preceding(after).next().map_or(hour.start, |shift| shift.timestamp().into());
                let end = zone.following(time.timestamp()).next().map_or(hour.end, |shift| shift.timestamp().into());
                hour.start.max(start)..hour.end.min(end)
            }
            Self::Day => {
                let mut date = calendar.date_of(time);
                // If the clocks were turned back across midnight, `time` shows the old date but belongs to the new day.
                if calendar.end_of(date) <= time {
                    date = date.tomorrow().unwrap_or(date);
                }
                calendar.start_of(date)..calendar.end_of(date)
            }
        }
    }

    /// The buckets from the one that holds `from` on.
    pub fn onwards(self, from: Time, calendar: &Calendar) -> impl Iterator<Item = Range<Time>> {
        std::iter::successors(Some(self.around(from, calendar)), move |last| Some(self.around(last.end, calendar)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bucket {
    pub peak: i64,
    /// When the peak was first reached; `None` if nobody was there.
    pub peak_at: Option<Time>,
    /// The sum of everyone's online time in the bucket. Divided by the bucket's length, it gives the average number
    /// online.
    pub area_ms: i64,
}

impl Bucket {
    pub fn merge(&mut self, other: &Self) {
        self.area_ms += other.area_ms;
        if (other.peak, self.peak_at) > (self.peak, other.peak_at) {
            (self.peak, self.peak_at) = (other.peak, other.peak_at);
        }
    }
}

/// The buckets in which anyone was online, by their start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Curve(pub BTreeMap<Time, Bucket>);

impl Curve {
    /// Builds the curve of `intervals`, clipped to `range`. An interval that ends exactly when another starts does not
    /// overlap it.
    pub fn sweep(intervals: &[Range<Time>], range: Range<Time>, step: Resolution, calendar: &Calendar) -> Self {
        let clipped = intervals.iter().map(|interval| (interval.start.max(range.start), interval.end.min(range.end)));
        let mut edges: Vec<(Time, i64)> =
            clipped.filter(|(start, end)| start < end).flat_map(|(start, end)| [(start, 1), (end, -1)]).collect();
        edges.sort_unstable();
        let (mut curve, mut online, mut bucket) = (Self::default(), 0, range.start..range.start);
        for pair in edges.windows(2) {
            let ((mut at, change), (until, _)) = (pair[0], pair[1]);
            online += change;
            while online > 0 && at < until {
                if at >= bucket.end {
                    bucket = step.around(at, calendar);
                }
                let end = until.min(bucket.end);
                curve.add(bucket.start, &Bucket { peak: online, peak_at: Some(at), area_ms: online * (end.0 - at.0) });
                at = end;
            }
        }
        curve
    }

    /// Merges `buckets` into this curve's buckets of length `step`. They must be no longer than `step`.
    pub fn absorb(&mut self, buckets: impl IntoIterator<Item = (Time, Bucket)>, step: Resolution, calendar: &Calendar) {
        let mut holder = Time::NEVER..Time::NEVER;
        for (at, bucket) in buckets {
            if !holder.contains(&at) {
                holder = step.around(at, calendar);
            }
            self.add(holder.start, &bucket);
        }
    }

    pub fn whole(&self) -> Bucket {
        let mut whole = Bucket::default();
        self.0.values().for_each(|bucket| whole.merge(bucket));
        whole
    }

    fn add(&mut self, at: Time, bucket: &Bucket) {
        self.0.entry(at).or_default().merge(bucket);
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_day_has_as_many_hours_as_its_clocks_say() {
        let days = [
            ("Europe/Berlin", date(2025, 10, 26), 25),
            ("Europe/Berlin", date(2025, 3, 30), 23),
            ("Asia/Kathmandu", date(2025, 6, 1), 24),
            ("Australia/Lord_Howe", date(2025, 4, 6), 25),
        ];
        for (zone, date, count) in days {
            let calendar = Calendar::named(zone).unwrap();
            let day = calendar.start_of(date)..calendar.end_of(date);
            let hours =
                Vec::from_iter(Resolution::Hour.onwards(day.start, &calendar).take_while(|hour| hour.start < day.end));
            assert_eq!((hours.len(), hours[0].start, hours[count - 1].end), (count, day.start, day.end), "{zone}");
            assert!(hours.windows(2).all(|pair| pair[0].end == pair[1].start), "{zone}");
        }
    }

    #[test]
    fn a_sweep_agrees_with_counting_at_every_moment() {
        let (mut random, calendar) = (StdRng::seed_from_u64(7), Calendar::named("UTC").unwrap());
        for _ in 0..200 {
            let interval = |_| {
                let start = random.random_range(0..40);
                Time(start * 5000)..Time((start + random.random_range(0..15)) * 5000)
            };
            let intervals = Vec::from_iter((0..12).map(interval));
            let (range, mut counted) = (Time(60_000)..Time(180_000), Curve::default());
            for at in (60_000..180_000).step_by(5000).map(Time) {
                let online = intervals.iter().filter(|interval| interval.contains(&at)).count() as i64;
                if online > 0 {
                    counted.add(
                        Time(at.0 - at.0 % 60_000),
                        &Bucket { peak: online, peak_at: Some(at), area_ms: online * 5000 },
                    );
                }
            }
            assert_eq!(Curve::sweep(&intervals, range.clone(), Resolution::Minute, &calendar), counted);
            let mut merged = Curve::default();
            merged.absorb(
                Curve::sweep(&intervals, range, Resolution::Second, &calendar).0,
                Resolution::Minute,
                &calendar,
            );
            assert_eq!(merged, counted);
        }
    }
}
