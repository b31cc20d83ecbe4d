//! Choosing a status, and what happens when it runs out or is redefined.

use std::time::Duration;

use super::transition::{Effect, Transition};
use crate::{
    directory::{INVISIBLE, Status, UserId},
    presence::{
        event::EventData,
        record::{Attention, Level},
        status::{Choice, PublicAppearance, StatusTimer},
    },
};

impl Transition<'_> {
    pub fn set_status(&mut self, choice: Choice, lasts: Option<Duration>, by: Option<UserId>) {
        let standing = &mut self.record.standing;
        let untimed = standing.timer.as_ref().map_or(&standing.choice, |timer| &timer.back_to);
        let timer = lasts.map(|lasts| Box::new(StatusTimer { until: self.at + lasts, back_to: untimed.clone() }));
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
            standing.veil = (&*choice.id == INVISIBLE)
                .then(|| Box::new(PublicAppearance { last_seen, choice: before.clone(), since }));
        }
        if before.holds_active && (before.id != choice.id || !choice.holds_active) {
            for session in self.record.sessions_mut() {
                session.attention = Attention { last_input: now, level: Level::Active };
            }
        }
        self.raise(Effect::Durable);
        if (&before.id, &before.text) != (&choice.id, &choice.text) {
            self.emit(EventData::UserStatus { status: choice.id, text: choice.text, by });
        }
    }
}
