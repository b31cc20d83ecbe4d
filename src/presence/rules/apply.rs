//! The entry point of the rules: handles the deadlines that have passed, then dispatches the input to its rule.

use std::sync::Arc;

use super::transition::{Effect, Outcome, RuleContext, Transition};
use crate::{
    directory::{Policy, Profile},
    presence::{
        input::{Attached, Input, Refusal},
        record::Record,
    },
    time::Time,
};

/// Computes what `input` does to `record`. The caller commits the outcome as its [`Effect`] requires.
pub fn apply(record: &Record, input: &Input, rule_context: RuleContext<'_>) -> Outcome {
    let new_policy = policy_in(input).filter(|policy| record.lacks_policy(policy));
    let timings = &rule_context.timings.under(record.policy.as_deref());
    let new_timings = new_policy.map(|policy| rule_context.timings.under(Some(policy)));
    let mut transition = Transition::new(record, RuleContext { timings, ..rule_context });
    if let Input::Restart(outage) = input {
        transition.rewind_if_ahead(outage);
    }
    let now = rule_context.now.max(transition.record.changed_at);
    // Correct the sessions first. Otherwise a deadline could fire on stale data: for example, a user would turn idle
    // although this node has seen recent input on their socket.
    transition.recover(input, now);
    transition.advance_to(now);
    if let Some(directory) = rule_context.directory {
        let mut profile = directory.clone();
        profile.absorb(&transition.record.profile, now);
        transition.set_profile(profile);
    }
    if let Some(timings) = new_timings.as_ref() {
        (transition.record.policy, transition.context.timings) = (new_policy.cloned(), timings);
        // A user who comes online is written anyway, and a refused one must not be.
        if transition.record.is_online() {
            transition.raise(Effect::Durable);
        }
    }
    let answer = transition.handle_input(input);
    transition.settle();
    // The input may have created a deadline that is already due, as with a grace of zero.
    transition.advance_to(now);
    transition.finish(answer)
}

fn policy_in(input: &Input) -> Option<&Arc<Policy>> {
    match input {
        Input::Attach(attach) => attach.policy.as_ref(),
        Input::Renew(renewal) => renewal.attach.policy.as_ref(),
        Input::Policy(policy) => Some(policy),
        _ => None,
    }
}

impl Transition<'_> {
    fn handle_input(&mut self, input: &Input) -> Result<Option<Attached>, Refusal> {
        match input {
            Input::Attach(attach) => return self.attach(attach).map(Some),
            Input::Renew(renewal) => return self.renew(renewal).map(Some),
            Input::Release(name) => self.release(name),
            Input::Offer(offer) => self.offer(offer)?,
            Input::Accept(offer) => self.accept(*offer),
            Input::EndAssignment { offer, reason } => self.end_assignment(*offer, *reason, self.at),
            Input::Fence(fence) => self.fence(*fence),
            Input::AssignmentEnded(stored) => self.drop_ended_assignment(stored),
            Input::Beat { connection, idle } => self.beat(*connection, *idle)?,
            Input::Revise { connection, viewed } => self.revise(*connection, viewed),
            Input::Activity { connection, last_input } => self.report_input(*connection, *last_input)?,
            Input::Doubt { connection, silent_since } => self.set_silence(*connection, *silent_since),
            Input::Drop { connection, end } => self.drop_connection(*connection, *end),
            Input::ActedAsAdmin(issued) => self.note_admin(*issued),
            Input::Kick => self.kick(),
            Input::Refresh { connection, claims, role, grants } => {
                self.refresh_token(*connection, claims, *role, grants)?
            }
            Input::Join { connection, room, meta } => self.join(*connection, room, meta.clone())?,
            Input::Leave { connection, room } => self.keep_rooms(*connection, |joined| joined != room),
            Input::Send(connection) => self.spend_on_message(*connection)?,
            Input::Notice(notice) => self.queue_notice(*notice),
            Input::SetStatus { choice, lasts, by } => self.request_status(choice, *lasts, by.as_ref())?,
            Input::Statuses(statuses) => self.redefine_statuses(statuses),
            Input::Directory(profile) => self.set_profile(Profile::clone(profile)),
            Input::Seen(at) => self.note_seen(*at),
            Input::Erase => self.erase(),
            Input::Ended { period, end, next } => self.accept_stored_end(*period, *end, *next),
            Input::Lost(record) => self.adopt_lost_status(record),
            Input::Restate { version, open } => self.restate(*version, open.as_deref()),
            Input::NodesLost(_) | Input::Restart(_) | Input::Policy(_) | Input::Tick => {}
        }
        Ok(None)
    }

    fn note_seen(&mut self, at: Time) {
        if self.record.note_seen(at) {
            self.raise(Effect::Durable);
        }
    }

    /// Clears an offline user's record. The tombstones are kept, so that late heartbeats from the kicked sessions
    /// cannot put the user online again. The change is not durable, because writing it to history would recreate the
    /// user's row.
    fn erase(&mut self) {
        let blank = self.record.blanked();
        if !self.record.is_online() && self.record != blank {
            self.record = blank;
            self.raise(Effect::Live);
        }
    }
}
