//! How many people were online and scheduled in each interval of a day.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use serde::Deserialize;
use utoipa::ToSchema;

use super::{outcome::Online, shift::common_ms};
use crate::{
    directory::StatusId,
    time::{Calendar, Time},
};

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[schema(as = StaffingStep)]
pub enum Step {
    #[default]
    #[serde(rename = "15m")]
    Quarter,
    #[serde(rename = "30m")]
    HalfHour,
    #[serde(rename = "1h")]
    Hour,
}

impl Step {
    /// The intervals from the one that has `from` on. Each day's begin at its midnight, so they follow the wall clock.
    pub fn intervals(self, from: Time, calendar: &Calendar) -> impl Iterator<Item = Range<Time>> {
        let length = Duration::from_mins(match self {
            Self::Quarter => 15,
            Self::HalfHour => 30,
            Self::Hour => 60,
        });
        let starting_at = move |start: Time| {
            let midnight = Some(calendar.end_of(calendar.date_of(start))).filter(|midnight| *midnight > start);
            start..midnight.into_iter().fold(start + length, Time::min)
        };
        let first = starting_at(calendar.start_of(calendar.date_of(from)));
        std::iter::successors(Some(first), move |last| Some(starting_at(last.end))).skip_while(move |it| it.end <= from)
    }
}

/// Everyone's time within one interval, added up.
#[derive(Debug, PartialEq)]
pub struct Interval {
    pub times: Range<Time>,
    pub scheduled_ms: i64,
    /// The online time, by status.
    pub status_ms: BTreeMap<StatusId, i64>,
}

/// Consecutive intervals.
pub struct Staffing(pub Vec<Interval>);

impl Staffing {
    pub fn new(intervals: impl IntoIterator<Item = Range<Time>>) -> Self {
        Self(
            intervals
                .into_iter()
                .map(|times| Interval { times, scheduled_ms: 0, status_ms: BTreeMap::new() })
                .collect(),
        )
    }

    pub fn add_shift(&mut self, times: &Range<Time>) {
        self.overlapping(times).for_each(|(interval, ms)| interval.scheduled_ms += ms);
    }

    pub fn add_online(&mut self, Online { times, status }: &Online) {
        for (interval, ms) in self.overlapping(times) {
            match interval.status_ms.get_mut(status) {
                Some(sum) => *sum += ms,
                None => _ = interval.status_ms.insert(status.clone(), ms),
            }
        }
    }

    fn overlapping(&mut self, times: &Range<Time>) -> impl Iterator<Item = (&mut Interval, i64)> {
        let first = self.0.partition_point(|interval| interval.times.end <= times.start);
        self.0[first..].iter_mut().map_while(|interval| {
            let ms = common_ms(&interval.times, times);
            (ms > 0).then_some((interval, ms))
        })
    }
}
