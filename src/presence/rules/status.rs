//! Setting a status, and what happens when it expires, is reset, or is redefined by an admin.

use std::time::Duration;

use super::{
    rate::Priority,
    transition::{Effect, Transition},
};
use crate::{
    directory::{INVISIBLE, Status, UserId},
    presence::{
        event::EventData,
        input::Refusal,
        record::{Attention, Level},
        status::{Choice, CoveredStatus, PublicAppearance, StatusTimer},
    },
};

impl Transition<'_> {
    /// Sets a status for a user, or for the API key if `by` is `None`. Only the API key has no rate limit.
    pub fn request_status(
        &mut self,
        choice: &Choice,
        lasts: Option<Duration>,
        by: Option<&UserId>,
    ) -> Result<(), Refusal> {
        let current = &self.record.status_state;
        let changes = current.chosen() != choice || current.timer.is_some() || lasts.is_some();
        match by.filter(|_| changes) {
            Some(by) if *by == self.context.key.user => self.spend(Priority::Low)?,
            Some(_) => self.spend_for_others()?,
            None => {}
        }
        self.set_status(choice.clone(), lasts, by.cloned());
        Ok(())
    }

    pub fn set_status(&mut self, choice: Choice, lasts: Option<Duration>, by: Option<UserId>) {
        let status_state = &mut self.record.status_state;
        let untimed = status_state.untimed();
        let timer = lasts.map(|lasts| Box::new(StatusTimer { until: self.at + lasts, back_to: untimed.clone() }));
        if status_state.timer != timer {
            status_state.timer = timer;
            self.raise(Effect::Durable);
        }
        match &mut self.record.status_state.covered {
            Some(covered) => {
                let before = std::mem::replace(&mut **covered, CoveredStatus { choice, is_new: true, by });
                if before != **covered {
                    self.raise(Effect::Durable);
                }
            }
            None => self.show(choice, by),
        }
    }

    /// Lays the status of the latest backend's session that has one over the user's own, or else uncovers that. Someone who
    /// has chosen to be invisible stays so.
    pub fn settle_status(&mut self) {
        let cover = self.record.sessions().iter().rev().find_map(|session| session.backend.as_ref()?.status.clone());
        let status_state = &mut self.record.status_state;
        if let Some(cover) = cover.filter(|_| &*status_state.chosen().id != INVISIBLE) {
            let choice = status_state.chosen().clone();
            status_state.covered.get_or_insert_with(|| Box::new(CoveredStatus { choice, is_new: false, by: None }));
            self.show(cover, None);
        } else if let Some(covered) = status_state.covered.take() {
            self.show(covered.choice, covered.by);
        }
    }

    pub fn expire_status(&mut self) {
        if let Some(timer) = &self.record.status_state.timer {
            self.set_status(timer.back_to.clone(), None, None);
            self.record.status_state.covered.iter_mut().for_each(|covered| covered.is_new = false);
        }
    }

    /// A timed status, such as a week's leave, runs to its end. Only the status that would follow it is reset.
    pub fn reset_status(&mut self) {
        match &mut self.record.status_state.timer {
            Some(timer) => {
                timer.back_to = Choice::default();
                self.raise(Effect::Durable);
            }
            None => self.set_status(Choice::default(), None, None),
        }
    }

    /// Applies the space's new status definitions. A user whose status was deleted gets the initial status.
    pub fn redefine_statuses(&mut self, statuses: &[Status]) {
        for backend in self.record.sessions_mut().iter_mut().flat_map(|session| &mut session.backend) {
            backend.status = backend.status.as_ref().and_then(|status| status.redefined(statuses));
        }
        let status_state = &mut self.record.status_state;
        let choice = status_state.chosen().redefined(statuses).unwrap_or_default();
        if let Some(timer) = &mut status_state.timer {
            timer.back_to = timer.back_to.redefined(statuses).unwrap_or_default();
            self.raise(Effect::Durable);
        }
        match &mut self.record.status_state.covered {
            Some(covered) => {
                covered.choice = choice;
                self.raise(Effect::Durable);
            }
            None => self.show(choice, None),
        }
    }

    fn show(&mut self, choice: Choice, by: Option<UserId>) {
        if self.record.status_state.choice == choice {
            return;
        }
        let (now, online) = (self.at, self.record.is_online());
        let status_state = &mut self.record.status_state;
        let before = std::mem::replace(&mut status_state.choice, choice.clone());
        if before.id != choice.id {
            let last_seen = if online { Some(now) } else { self.record.last_seen };
            let since = status_state.since.replace(now);
            status_state.public_appearance = (&*choice.id == INVISIBLE)
                .then(|| Box::new(PublicAppearance { last_seen, choice: before.clone(), since }));
        }
        if before.holds_active && (before.id != choice.id || !choice.holds_active) {
            for session in self.record.sessions_mut() {
                session.attention =
                    Attention { last_input: now.max(session.attention.last_input), level: Level::Active };
            }
        }
        self.raise(Effect::Durable);
        if (&before.id, &before.text) != (&choice.id, &choice.text) {
            self.emit(EventData::UserStatus { status: choice.id, text: choice.text, by });
        }
    }
}
