//! Evaluates one alert's rule against a series of counts.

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
    Resolve { count: u32, reason: ResolveReason },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResolveReason {
    Cleared,
    OutOfHours,
    DepartmentDeleted,
}

/// The state kept between evaluations of one rule. Create a new evaluator when the rule changes.
#[derive(Debug)]
pub struct Evaluator {
    /// For a coverage rule, since when the count has been below the threshold.
    below_since: Option<Time>,
    /// A monotonic queue for the sliding-window maximum (drop rules) or minimum (spike rules). The front is the current
    /// extreme, and each later entry would become it once those before it have left the window.
    extremes: VecDeque<(Time, u32)>,
}

impl Evaluator {
    /// Pass `firing` if the alert is already firing. The evaluator then starts from the same baseline, so that a
    /// restart does not resolve the alert.
    pub fn new(firing: Option<Firing>) -> Self {
        let baseline = firing.and_then(|firing| Some((firing.since, firing.baseline?)));
        Self { below_since: None, extremes: baseline.into_iter().collect() }
    }

    /// Takes the count at `now`, and says whether the alert must start or stop firing.
    pub fn weigh(&mut self, rule: &Rule, firing: bool, count: u32, calendar: &Calendar, now: Time) -> Option<Verdict> {
        if !rule.applies_at(now, calendar) {
            *self = Self::new(None);
            return firing.then_some(Verdict::Resolve { count, reason: ResolveReason::OutOfHours });
        }
        let (holds, baseline) = match rule.condition {
            Condition::Coverage { below, for_seconds, .. } => {
                self.below_since = (count < below).then(|| self.below_since.unwrap_or(now));
                (self.below_since.is_some_and(|since| firing || now.since(since).as_secs_f64() >= for_seconds), None)
            }
            Condition::Drop(swing) => {
                let highest = self.extreme(&swing, count, now, u32::max);
                (swing.is_met(highest, count), Some(highest))
            }
            Condition::Spike(swing) => {
                let lowest = self.extreme(&swing, count, now, u32::min);
                (swing.is_met(lowest, count), Some(lowest))
            }
            Condition::Absence { .. } | Condition::Overrun { .. } => (false, None),
        };
        match (holds, firing) {
            (true, false) => Some(Verdict::Fire(Firing { since: now, count, baseline })),
            (false, true) => Some(Verdict::Resolve { count, reason: ResolveReason::Cleared }),
            _ => None,
        }
    }

    /// Call this when the count could not be read. It restarts the `for_seconds` timer, since the count may have
    /// recovered in the meantime.
    pub fn look_away(&mut self) {
        self.below_since = None;
    }

    /// Adds `count` to the sliding window, and returns the window's maximum or minimum, as chosen by `pick`.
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
