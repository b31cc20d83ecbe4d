//! Notices for sessions that have no socket.
//!
//! Such a session's next heartbeat may come to any node, so the ids of its notices wait in the record. That heartbeat
//! writes the record anyway, and takes them out in the same step.

use super::transition::{Effect, Transition};
use crate::presence::{
    client::Transport,
    ids::{ConnectionId, NoticeId},
    record::{ConnectionState, Record, Session},
};

/// Beyond this many, a session's oldest notice is dropped.
const NOTICES_PER_SESSION: usize = 32;

impl Session {
    /// It may be in grace, since its client can still come back.
    fn uses_heartbeats(&self) -> bool {
        self.client.transport == Transport::Http
    }
}

impl Record {
    pub fn has_http_session(&self) -> bool {
        self.sessions().iter().any(Session::uses_heartbeats)
    }

    /// Whether some session has a socket, or sends heartbeats, and is not in doubt.
    pub fn can_be_notified(&self) -> bool {
        self.sessions().iter().any(|session| {
            matches!(session.connection_state, ConnectionState::Socket(_) | ConnectionState::Http) && !session.in_doubt
        })
    }
}

impl Transition<'_> {
    pub fn queue_notice(&mut self, notice: NoticeId) {
        let mut queued = false;
        for session in self.record.sessions_mut() {
            if session.uses_heartbeats() && !session.notices.contains(&notice) {
                session.notices.drain(..(session.notices.len() + 1).saturating_sub(NOTICES_PER_SESSION));
                session.notices.push(notice);
                queued = true;
            }
        }
        if queued {
            self.raise(Effect::Quiet);
        }
    }

    /// For an attach that has succeeded. A session that has moved to a socket takes its notices along.
    pub fn take_notices(&mut self, connection: ConnectionId) {
        if let Some(session) = self.record.on_connection(connection) {
            self.notices = std::mem::take(&mut session.notices);
        }
    }
}
