//! The status that a user chooses: timed, reset after a long absence, or invisible.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Effect, Happening, StatusId, Text, Time, Timings, UserId,
    record::{Attention, Level},
    step::Step,
};

const INITIAL: &str = "available";
const INVISIBLE: &str = "invisible";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub id: StatusId,
    pub label: Text,
    /// Whether a user with this status can be `available`.
    pub takes_work: bool,
    /// Whether it keeps a user active without input.
    pub holds_active: bool,
}

impl Status {
    /// The statuses of a new space.
    pub fn defaults() -> Vec<Self> {
        let status = |id, label: &str| Self {
            id: StatusId::stored(id),
            label: label.into(),
            takes_work: false,
            holds_active: false,
        };
        vec![
            Self { takes_work: true, ..status(INITIAL, "Available") },
            status("busy", "Busy"),
            status("break", "On a break"),
            Self { holds_active: true, ..status("on_call", "On a call") },
            Self { holds_active: true, ..status("meeting", "In a meeting") },
            status(INVISIBLE, "Invisible"),
        ]
    }

    /// The rules rely on these two, so only their labels can change.
    pub fn is_built_in(&self) -> bool {
        [INITIAL, INVISIBLE].contains(&&*self.id)
    }
}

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
    fn under(&self, statuses: &[Status]) -> Option<Self> {
        statuses.iter().find(|status| status.id == self.id).map(|status| Self::new(status, self.text.clone()))
    }
}

impl Default for Choice {
    fn default() -> Self {
        Self { id: StatusId::stored(INITIAL), text: None, takes_work: true, holds_active: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub choice: Choice,
    pub since: Option<Time>,
    timer: Option<Box<Timer>>,
    pub veil: Option<Box<Veil>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Timer {
    until: Time,
    /// The last untimed status.
    back_to: Choice,
}

/// What others go on seeing of an invisible user: one who went offline at that moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Veil {
    pub last_seen: Option<Time>,
    pub choice: Choice,
    pub since: Option<Time>,
}

impl Standing {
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

impl Step<'_> {
    pub fn set_status(&mut self, choice: Choice, lasts: Option<Duration>, by: Option<UserId>) {
        let standing = &mut self.record.standing;
        let untimed = standing.timer.as_ref().map_or(&standing.choice, |timer| &timer.back_to);
        let timer = lasts.map(|lasts| Box::new(Timer { until: self.at + lasts, back_to: untimed.clone() }));
        if standing.timer != timer {
            standing.timer = timer;
            self.raise(Effect::Durable);
        }
        self.choose(choice, by);
    }

    pub fn run_out_status(&mut self) {
        if let Some(timer) = &self.record.standing.timer {
            self.set_status(timer.back_to.clone(), None, None);
        }
    }

    pub fn reset_status(&mut self) {
        self.set_status(Choice::default(), None, None);
    }

    /// A user whose status was deleted gets the initial one.
    pub fn redefine_statuses(&mut self, statuses: &[Status]) {
        let standing = &mut self.record.standing;
        let choice = standing.choice.under(statuses).unwrap_or_default();
        if let Some(timer) = &mut standing.timer {
            timer.back_to = timer.back_to.under(statuses).unwrap_or_default();
            self.raise(Effect::Durable);
        }
        self.choose(choice, None);
    }

    fn choose(&mut self, choice: Choice, by: Option<UserId>) {
        if self.record.standing.choice == choice {
            return;
        }
        let (now, online) = (self.at, self.record.is_online());
        let standing = &mut self.record.standing;
        let before = std::mem::replace(&mut standing.choice, choice.clone());
        if before.id != choice.id {
            let last_seen = if online { Some(now) } else { self.record.last_seen };
            let since = standing.since.replace(now);
            standing.veil =
                (&*choice.id == INVISIBLE).then(|| Box::new(Veil { last_seen, choice: before.clone(), since }));
        }
        if before.holds_active && (before.id != choice.id || !choice.holds_active) {
            for session in self.record.sessions_mut() {
                session.attention = Attention { last_input: now, level: Level::Active };
            }
        }
        self.raise(Effect::Durable);
        if (&before.id, &before.text) != (&choice.id, &choice.text) {
            self.emit(Happening::UserStatus { status: choice.id, text: choice.text, by });
        }
    }
}
