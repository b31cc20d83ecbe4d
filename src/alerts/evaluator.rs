//! Follows one alert's count over time.

use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};

use super::rule::{Condition, Rule, Swing};
use crate::time::{Calendar, Time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub since: Time,
    pub count: u32,
    /// What the count dropped or rose from.
    pub baseline: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Fire(Firing),
    Resolve { count: u32, reason: Relief },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Relief {
    Cleared,
    OutOfHours,
}

/// What must be remembered between counts. It holds for one rule: a changed rule needs a new one.
#[derive(Debug)]
pub struct Evaluator {
    short_since: Option<Time>,
    /// The counts that may yet be the window's extreme, the present extreme first. No count is in it twice.
    extremes: VecDeque<(Time, u32)>,
}

impl Evaluator {
    /// One that takes over an alert that fires goes on from the same baseline, so a restart resolves nothing.
    pub fn new(firing: Option<Firing>) -> Self {
        let baseline = firing.and_then(|firing| Some((firing.since, firing.baseline?)));
        Self { short_since: None, extremes: baseline.into_iter().collect() }
    }

    /// Takes the count at `now`, and says whether the alert must start or stop firing.
    pub fn weigh(&mut self, rule: &Rule, firing: bool, count: u32, calendar: &Calendar, now: Time) -> Option<Verdict> {
        let local = calendar.0.to_datetime(now.timestamp());
        if rule.hours.as_ref().is_some_and(|hours| !hours.iter().any(|hours| hours.hold(local))) {
            *self = Self::new(None);
            return firing.then_some(Verdict::Resolve { count, reason: Relief::OutOfHours });
        }
        let (holds, baseline) = match rule.condition {
            Condition::Coverage { below, for_seconds } => {
                self.short_since = (count < below).then(|| self.short_since.unwrap_or(now));
                (self.short_since.is_some_and(|since| firing || now.since(since).as_secs_f64() >= for_seconds), None)
            }
            Condition::Drop(swing) => {
                let highest = self.extreme(&swing, count, now, u32::max);
                (swing.is_met(highest, count), Some(highest))
            }
            Condition::Spike(swing) => {
                let lowest = self.extreme(&swing, count, now, u32::min);
                (swing.is_met(lowest, count), Some(lowest))
            }
        };
        match (holds, firing) {
            (true, false) => Some(Verdict::Fire(Firing { since: now, count, baseline })),
            (false, true) => Some(Verdict::Resolve { count, reason: Relief::Cleared }),
            _ => None,
        }
    }

    /// For when the count could not be had: time that nobody saw is no proof of a shortage.
    pub fn look_away(&mut self) {
        self.short_since = None;
    }

    fn extreme(&mut self, swing: &Swing, count: u32, now: Time, pick: fn(u32, u32) -> u32) -> u32 {
        let oldest = now - Duration::from_secs_f64(swing.within_seconds);
        while self.extremes.pop_front_if(|(at, _)| *at < oldest).is_some() {}
        while self.extremes.pop_back_if(|(_, earlier)| pick(*earlier, count) == count).is_some() {}
        self.extremes.push_back((now, count));
        self.extremes[0].1
    }
}

impl Swing {
    fn is_met(&self, baseline: u32, count: u32) -> bool {
        count != baseline
            && count.max(baseline) >= self.minimum
            && f64::from(count.abs_diff(baseline)) * 100.0 >= self.percent * f64::from(baseline)
    }
}
