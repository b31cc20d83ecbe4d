//! Sessions that a backend holds for a user, such as for a call on the phone system.
//!
//! Each renewal is written to history, so that after a crash the session still ends at its last one.

use std::time::Duration;

use super::transition::{Effect, Transition};
use crate::{
    directory::SessionName,
    presence::{
        ids::SessionId,
        input::{Attached, Refusal, Renewal},
        record::{Attention, BackendSession, End, EndReason, Level, Record, Session},
    },
    time::Time,
};

impl Record {
    fn backend_session(&self, name: &SessionName) -> Option<Attached> {
        let is_named = |session: &&Session| session.backend.as_ref().is_some_and(|backend| backend.name == *name);
        self.sessions()
            .iter()
            .find(is_named)
            .map(|session| Attached { session: session.id, connection: session.connection })
    }
}

impl Transition<'_> {
    pub fn renew(&mut self, Renewal { name, ttl, status, attach }: &Renewal) -> Result<Attached, Refusal> {
        let attached = match self.record.backend_session(name) {
            Some(attached) => attached,
            None => {
                self.end_absent_sessions(None);
                self.start(attach)?
            }
        };
        let now = self.at;
        if let Some(session) = self.record.on_connection(attached.connection) {
            let backend = BackendSession {
                name: name.clone(),
                ttl: *ttl,
                until: now + *ttl,
                status: status.clone(),
                unproven_since: now,
            };
            (session.backend, session.last_proof) = (Some(Box::new(backend)), now);
            session.attention = Attention { last_input: now, level: Level::Active };
            session.takes_no_work = attach.takes_work != Some(true);
        }
        self.raise(Effect::Durable);
        Ok(attached)
    }

    /// Ends the session at its last renewal. If the user is still here, it also goes back to that time, so that the rules
    /// credit what followed without the session's status and activity.
    pub fn lapse(&mut self, id: SessionId) {
        let Some(session) = self.record.sessions().iter().find(|session| session.id == id) else { return };
        let unproven_since = session.backend.as_ref().map_or(self.at, |backend| backend.unproven_since);
        self.end_session(id, End { at: session.last_proof, reason: EndReason::Timeout });
        if !self.record.sessions().is_empty() {
            self.at = unproven_since;
        }
    }

    pub fn release(&mut self, name: &SessionName) {
        if let Some(Attached { session, connection }) = self.record.backend_session(name) {
            self.note_input(connection, self.at);
            self.end_session(session, End { at: self.at, reason: EndReason::Logout });
        }
    }
}

impl BackendSession {
    /// If the session ran out while the server could not hear its backend, gives it a whole `ttl` from then. Returns
    /// whether it did.
    pub fn outlast(&mut self, (deaf_from, deaf_until): (Time, Time), longest: Duration) -> bool {
        let ran_out = (deaf_from..=deaf_until).contains(&self.until) && deaf_until.since(deaf_from) <= longest;
        if ran_out {
            self.until = deaf_until + self.ttl;
        }
        ran_out
    }
}
