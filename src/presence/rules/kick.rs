//! A kick ends all of a user's sessions, and keeps out every client that later names a session from before it.
//!
//! That includes sessions which had already ended, such as that of a sleeping laptop, and the record does not list
//! those. But a session's id holds the time at which it was made, so the record needs only the time of the latest kick.

use std::time::Duration;

use super::transition::{Effect, Transition};
use crate::presence::{
    ids::SessionId,
    record::{End, EndReason, Record},
};

const ONE_MS: Duration = Duration::from_millis(1);

impl Record {
    /// The id for a new session. If `id` would look older than the latest kick, as it can in the same millisecond or on
    /// a node whose clock is behind, it is dated just after the kick.
    pub(in crate::presence) fn id_after_kick(&self, id: SessionId) -> SessionId {
        self.kicked_at.filter(|_| self.predates_kick(id)).map_or(id, |kicked_at| id.dated(kicked_at + ONE_MS))
    }
}

impl Transition<'_> {
    pub fn kick(&mut self) {
        // Someone who was never online has no session to name. Storing their kick would create them in the directory.
        if !self.record.is_online() && self.record.last_seen.is_none() {
            return;
        }
        // Ids can be dated after `self.at`: by another node's clock, by a wrong one, or by `id_after_kick`.
        let ended = self.record.tombstones.iter().map(|tombstone| tombstone.session);
        let newest_id =
            self.record.sessions().iter().map(|session| session.id).chain(ended).map(SessionId::made_at).max();
        let after_last_kick = self.record.kicked_at.map(|kicked_at| kicked_at + ONE_MS);
        self.record.kicked_at = Some(self.at).max(newest_id).max(after_last_kick);
        self.raise(Effect::Durable);
        while let Some(session) = self.record.sessions().first() {
            let at = session.dropped().map(|end| end.at).or(session.silent_since).unwrap_or(self.at);
            self.end_session(session.id, End { at, reason: EndReason::Kicked });
        }
    }
}
