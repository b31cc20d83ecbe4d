//! Brings back a record that was last changed by a server whose clock was far ahead.
//!
//! No change is dated before the one before it, so without this the user's times would stay in the future for good.

use std::sync::Arc;

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        input::Outage,
        record::{ConnectionState, End, EndReason},
    },
    time::{Time, WRONG_CLOCK},
};

impl Transition<'_> {
    /// Ends the open sessions as the wrong clock dated them, so that they keep their true length, and then moves the
    /// record's own times back to the restart.
    pub fn rewind_if_ahead(&mut self, outage: &Outage) {
        let (ahead_at, now) = (self.record.changed_at, outage.back_at);
        if ahead_at <= now + WRONG_CLOCK {
            return;
        }
        while let Some(session) = self.record.sessions().first() {
            let alive_at = match session.connection_state {
                ConnectionState::Socket(node) => outage.lost.signs_of_life.get(&node).copied().unwrap_or_default(),
                _ => Time::default(),
            };
            let lost = End { at: alive_at.max(session.last_proof), reason: EndReason::ServerLost };
            let (id, end) = (session.id, session.dropped().unwrap_or(lost));
            self.end_session(id, end);
            // So that a kick covers this id, although it is dated after the kick.
            self.add_tombstone(id, end);
        }
        self.raise(Effect::Durable);
        self.settle();

        let record = &mut self.record;
        let status_state = &mut record.status_state;
        if let Some(timer) = &mut status_state.timer {
            timer.until = now + timer.until.since(ahead_at);
        }
        let appearance = status_state.public_appearance.iter_mut();
        let shown = appearance.flat_map(|shown| shown.last_seen.iter_mut().chain(&mut shown.since));
        let tombstones = record.tombstones.iter_mut().map(|tombstone| &mut tombstone.end.at);
        let offered = record.workload.iter_mut().map(|workload| &mut Arc::make_mut(workload).last_offered_at);
        for time in shown.chain(tombstones).chain(offered).chain(&mut status_state.since).chain(&mut record.last_seen) {
            *time = now.min(*time);
        }
        (record.changed_at, self.at) = (now, now);
    }
}
