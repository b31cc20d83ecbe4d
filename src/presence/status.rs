//! A user's chosen status, with the state needed to expire it, to reset it after a long absence, and to hide an
//! invisible user.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::timings::Timings;
use crate::{
    directory::{INITIAL, Status, StatusId, Text, UserId},
    time::Time,
};

/// The status that a user has chosen. It copies the flags of the space's [`Status`], so the rules need not look it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub id: StatusId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text>,
    pub takes_work: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_active: bool,
}

impl Choice {
    pub fn new(status: &Status, text: Option<Text>) -> Self {
        Self { id: status.id.clone(), text, takes_work: status.takes_work, holds_active: status.holds_active }
    }

    fn is_initial(&self) -> bool {
        &*self.id == INITIAL && self.text.is_none()
    }

    /// This choice with its flags taken from new status definitions. `None` if its status was deleted.
    pub(super) fn redefined(&self, statuses: &[Status]) -> Option<Self> {
        statuses.iter().find(|status| status.id == self.id).map(|status| Self::new(status, self.text.clone()))
    }
}

impl Default for Choice {
    fn default() -> Self {
        // Shared, since most records have it.
        static ID: LazyLock<StatusId> = LazyLock::new(|| StatusId::stored(INITIAL));
        Self { id: ID.clone(), text: None, takes_work: true, holds_active: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct StatusState {
    /// The status that is shown and credited.
    pub choice: Choice,
    pub since: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timer: Option<Box<StatusTimer>>,
    /// Set while the status is `invisible`.
    #[serde(rename = "veil", skip_serializing_if = "Option::is_none")]
    pub public_appearance: Option<Box<PublicAppearance>>,
    /// Set while `choice` is that of a backend's session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covered: Option<Box<CoveredStatus>>,
}

/// The user's own status, which returns when no backend's session covers it any more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CoveredStatus {
    pub choice: Choice,
    /// Whether it was chosen while it was covered, and by whom.
    pub is_new: bool,
    pub by: Option<UserId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StatusTimer {
    pub until: Time,
    /// The status to return to: the last one that was set without an expiry.
    pub back_to: Choice,
}

/// What others see of an invisible user: someone who went offline on becoming invisible, with the status they had
/// before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PublicAppearance {
    pub last_seen: Option<Time>,
    pub choice: Choice,
    pub since: Option<Time>,
}

impl StatusState {
    pub fn is_initial(&self) -> bool {
        self.choice.is_initial() && self.timer.is_none()
    }

    /// The user's own status, whether or not it is covered.
    pub fn chosen(&self) -> &Choice {
        self.covered.as_ref().map_or(&self.choice, |covered| &covered.choice)
    }

    /// The last status that was set without an expiry.
    pub fn untimed(&self) -> &Choice {
        self.timer.as_ref().map_or(self.chosen(), |timer| &timer.back_to)
    }

    pub fn expires_at(&self) -> Option<Time> {
        self.timer.as_ref().map(|timer| timer.until)
    }

    /// When an offline user's untimed status resets, unless it is the initial one already.
    pub fn resets_at(&self, last_seen: Option<Time>, timings: &Timings) -> Option<Time> {
        let left_at = last_seen.max(self.since).filter(|_| !self.untimed().is_initial())?;
        Some(left_at + timings.status_reset_after)
    }

    /// Restarts `since` if the user is new, or has been away for `status_reset_after` or longer. A timed status keeps
    /// its start.
    pub fn come_online(&mut self, now: Time, last_seen: Option<Time>, timings: &Timings) {
        let was_reset = |left_at| self.timer.is_none() && left_at + timings.status_reset_after <= now;
        if last_seen.max(self.since).is_none_or(was_reset) {
            self.since = Some(now);
        }
    }
}
