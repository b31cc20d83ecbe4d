//! Decides whether an absence or overrun alert holds for one user.
//!
//! It needs no state besides whether it is firing about them, so any node can take over at any time.

use super::rule::Condition;
use crate::{directory::Space, presence::Record, shifts::Shift, time::Time};

impl Condition {
    /// `shift` is the user's running one. An alert that fires goes on through a planned break, or a reconnect.
    pub fn holds_for(&self, record: &Record, shift: Option<&Shift>, is_firing: bool, space: &Space, now: Time) -> bool {
        let reaches = |ms: i64, seconds: f64| is_firing || ms > 0 && ms as f64 >= seconds * 1000.0;
        match self {
            Self::Absence { after_seconds } => shift
                .zip(record.away_since())
                .is_some_and(|(shift, since)| reaches(shift.planned_work_ms(&(since..now), space), *after_seconds)),
            // Someone in grace may have left before their time was up.
            Self::Overrun { status, after_seconds } => record
                .online_in_status_since(status)
                .is_some_and(|since| (is_firing || record.is_connected()) && reaches(now.0 - since.0, *after_seconds)),
            Self::Coverage { .. } | Self::Drop(_) | Self::Spike(_) => false,
        }
    }
}
