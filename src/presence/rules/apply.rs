//! The entry point of the rules: it lets deadlines take effect, and hands the input to the rule that deals with it.

use super::transition::{Effect, Outcome, RuleContext, Transition};
use crate::{
    directory::Profile,
    presence::{
        input::{Attached, Input, Refusal},
        record::Record,
    },
    time::Time,
};

pub fn apply(record: &Record, input: &Input, rule_context: RuleContext<'_>) -> Outcome {
    let now = rule_context.now.max(record.changed_at);
    let mut transition = Transition::new(record, rule_context);
    // What is known of the past goes first, or deadlines would run on stale times.
    transition.recover(input, now);
    transition.advance_to(now);
    if let Some(directory) = rule_context.directory {
        let mut profile = directory.clone();
        profile.absorb(&transition.record.profile);
        transition.set_profile(profile);
    }
    let answer = transition.take(input);
    transition.settle();
    // A grace of zero, or an `idle_ms` on a threshold, is due at once.
    transition.advance_to(now);
    transition.finish(answer)
}

impl Transition<'_> {
    fn take(&mut self, input: &Input) -> Result<Option<Attached>, Refusal> {
        match input {
            Input::Attach(attach) => return self.attach(attach).map(Some),
            Input::Beat { connection, idle } => self.beat(*connection, *idle)?,
            Input::Activity { connection, last_input } => self.note_input(*connection, *last_input),
            Input::Doubt { connection, in_doubt } => self.set_doubt(*connection, *in_doubt),
            Input::Drop { connection, end } => self.drop_connection(*connection, *end),
            Input::Kick => self.kick(),
            Input::Refresh { connection, claims, grants } => self.show_token(*connection, claims, grants),
            Input::Join { connection, room, meta } => self.join(*connection, room, meta.clone())?,
            Input::Leave { connection, room } => self.keep_rooms(*connection, |seated| seated != room),
            Input::SetStatus { choice, lasts, by } => self.set_status(choice.clone(), *lasts, by.clone()),
            Input::Statuses(statuses) => self.redefine_statuses(statuses),
            Input::Directory(profile) => self.set_profile(Profile::clone(profile)),
            Input::Seen(at) => self.note_seen(*at),
            Input::Erase => self.erase(),
            Input::Ended { period, end, next } => self.give_way(*period, *end, *next),
            Input::Restate { version, open } => self.restate(*version, open.as_deref()),
            Input::NodeLost { .. } | Input::Restart(_) | Input::Tick => {}
        }
        Ok(None)
    }

    fn note_seen(&mut self, at: Time) {
        if self.record.note_seen(at) {
            self.raise(Effect::Durable);
        }
    }

    /// Leaves only the ids of the kicked sessions, whose late heartbeats would bring the user back. History is not
    /// told, or it would make a row for them again.
    fn erase(&mut self) {
        let Record { version, changed_at, ref tombstones, .. } = self.record;
        let blank = Record { version, changed_at, tombstones: tombstones.clone(), ..Record::default() };
        if !self.record.is_online() && self.record != blank {
            self.record = blank;
            self.raise(Effect::Live);
        }
    }
}
