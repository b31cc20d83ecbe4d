//! The status that a user chooses: timed, reset after a long absence, or invisible.

use serde::{Deserialize, Serialize};

use super::timings::Timings;
use crate::{
    directory::{INITIAL, Status, StatusId, Text},
    time::Time,
};

/// A status as a user has it. It carries its flags, so the rules need no list of statuses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub id: StatusId,
    pub text: Option<Text>,
    pub takes_work: bool,
    pub holds_active: bool,
}

impl Choice {
    pub fn new(status: &Status, text: Option<Text>) -> Self {
        Self { id: status.id.clone(), text, takes_work: status.takes_work, holds_active: status.holds_active }
    }

    /// The same choice under new definitions, if its status is still among them.
    pub(super) fn under(&self, statuses: &[Status]) -> Option<Self> {
        statuses.iter().find(|status| status.id == self.id).map(|status| Self::new(status, self.text.clone()))
    }
}

impl Default for Choice {
    fn default() -> Self {
        Self { id: StatusId::stored(INITIAL), text: None, takes_work: true, holds_active: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct StatusState {
    pub choice: Choice,
    pub since: Option<Time>,
    pub timer: Option<Box<StatusTimer>>,
    pub veil: Option<Box<PublicAppearance>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StatusTimer {
    pub until: Time,
    /// The last untimed status.
    pub back_to: Choice,
}

/// What others go on seeing of an invisible user: one who went offline at that moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PublicAppearance {
    pub last_seen: Option<Time>,
    pub choice: Choice,
    pub since: Option<Time>,
}

impl StatusState {
    pub fn is_initial(&self) -> bool {
        &*self.choice.id == INITIAL && self.choice.text.is_none() && self.timer.is_none()
    }

    pub fn runs_out_at(&self) -> Option<Time> {
        self.timer.as_ref().map(|timer| timer.until)
    }

    /// When an offline user's status resets, unless it is the initial one already.
    pub fn resets_at(&self, last_seen: Option<Time>, timings: &Timings) -> Option<Time> {
        last_seen.max(self.since).filter(|_| !self.is_initial()).map(|left_at| left_at + timings.status_reset_after)
    }

    /// After a long absence the time in status starts again.
    pub fn come_online(&mut self, now: Time, last_seen: Option<Time>, timings: &Timings) {
        if last_seen.max(self.since).is_none_or(|left_at| left_at + timings.status_reset_after <= now) {
            self.since = Some(now);
        }
    }
}
