//! Dropping connections and ending sessions.

use std::time::Duration;

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        client::Transport,
        event::EventData,
        ids::{ConnectionId, SessionId},
        record::{Attention, ConnectionState, End, EndReason, Level, Session, Tombstone},
        timings::Timings,
    },
    time::Time,
};

/// How long a tombstone is kept: longer than a heartbeat can be in flight, and longer than a background tab may sleep
/// between two heartbeats.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(3600);

impl Transition<'_> {
    /// Ends the connection's session at once for a logout or a kick. For any other reason, starts its grace.
    pub fn drop_connection(&mut self, connection: ConnectionId, end: End) {
        let (now, read_at, timings) = (self.at, self.context.now, self.context.timings);
        let freeze = self.context.frozen.filter(|freeze| end.at <= freeze.from && freeze.until <= read_at);
        let Some(session) = self.record.on_connection(connection).filter(|session| session.backend.is_none()) else {
            return;
        };
        let mut end = End { at: end.at.min(now).max(session.last_proof), ..end };
        match (session.dropped(), end.reason) {
            (Some(earlier), EndReason::Logout) if earlier.reason == EndReason::Closed => end.at = earlier.at,
            // The connection was presumed lost, but its leave request shows that it was alive until now. Use the new
            // end.
            (Some(earlier), EndReason::Closed | EndReason::Logout) if earlier.reason != EndReason::Closed => {}
            (Some(_), _) => return,
            (None, _) => {}
        }
        let (id, said) = (session.id, end);
        if freeze.is_some() && end.reason != EndReason::Kicked {
            // The client went at some time during the freeze.
            end.reason = EndReason::ServerLost;
        }
        if matches!(said.reason, EndReason::Logout | EndReason::Kicked) {
            self.end_session(id, end);
            if said != end {
                self.add_tombstone(id, said);
            }
            return;
        }
        let too_long = freeze.is_some_and(|freeze| freeze.length() > timings.restart_window);
        let (noticed_at, until) =
            (freeze.map_or(read_at, |freeze| freeze.from), if too_long { now } else { now + timings.grace });
        session.connection_state = ConnectionState::Dropped { end, noticed_at, until };
        session.attention = session.attention.as_of(now, timings);
        session.in_doubt |= end.reason == EndReason::Timeout;
        self.raise(Effect::Durable);
    }

    /// Before an attach: ends the sessions whose users have been gone for longer than a grace, so that it bridges no
    /// real absence. Only a session that the server itself lost can still be resumed, by its own client.
    pub fn end_absent_sessions(&mut self, resumed: Option<SessionId>) {
        let (sent_at, timings) = (self.context.now, self.context.timings);
        let absent = self.record.sessions().iter().filter(|session| {
            let lost = session.dropped().is_some_and(|end| end.reason == EndReason::ServerLost);
            session.absent_after(timings).is_some_and(|after| after < sent_at) && !(lost && Some(session.id) == resumed)
        });
        for session in Vec::from_iter(absent.map(|session| session.id)) {
            self.end_grace(session);
            self.settle();
        }
    }

    pub fn end_grace(&mut self, id: SessionId) {
        if let Some(end) = self.record.sessions().iter().find(|session| session.id == id).and_then(Session::dropped) {
            self.end_session(id, end);
        }
    }

    pub fn end_session(&mut self, id: SessionId, end: End) {
        let Some(period) = &mut self.record.period else { return };
        let Some(index) = period.sessions.iter().position(|session| session.id == id) else { return };
        let session = period.sessions.remove(index);
        if period.latest_end.is_none_or(|latest| latest.at <= end.at) {
            period.latest_end = Some(end);
        }
        if period.past_attention.is_none_or(|past| past.last_input < session.attention.last_input) {
            // For a socket on another node, `last_input` may be stale, so correct it from the level.
            period.past_attention = Some(session.attention.as_of(end.at, self.context.timings));
        }
        let deliberate = match end.reason {
            EndReason::Logout | EndReason::Kicked => true,
            EndReason::Closed => session.client.transport == Transport::Http,
            _ => false,
        };
        self.record.tombstones.retain(|tombstone| tombstone.end.at + TOMBSTONE_LIFE > self.at);
        if deliberate {
            self.add_tombstone(id, end);
        }
        self.write_session(&session, Some(end));
        self.emit(EventData::SessionOffline { session: id, end });
    }

    pub fn add_tombstone(&mut self, session: SessionId, end: End) {
        let tombstones = &mut self.record.tombstones;
        tombstones.drain(..(tombstones.len() + 1).saturating_sub(self.context.timings.sessions_per_user.max(16)));
        tombstones.push(Tombstone { session, end });
    }
}

impl Session {
    /// If the session is in grace, the end that it will get unless it is resumed.
    pub fn dropped(&self) -> Option<End> {
        match self.connection_state {
            ConnectionState::Dropped { end, .. } => Some(end),
            _ => None,
        }
    }

    /// If the session is in grace, the time after which a return follows a real absence. A fault can keep the session
    /// in grace for longer, since an earlier return may still be on its way.
    fn absent_after(&self, timings: &Timings) -> Option<Time> {
        let ConnectionState::Dropped { end, noticed_at, .. } = self.connection_state else { return None };
        let unheard = end.reason == EndReason::ServerLost && self.client.transport == Transport::Http;
        Some(if unheard { noticed_at.max(end.at + timings.http_timeout) } else { noticed_at } + timings.grace)
    }
}

impl Attention {
    /// Corrects a stale `last_input`, given that `level` was still true at `at`.
    ///
    /// For example, the record says that a socket is active, with its last input an hour ago. Its node would have
    /// committed a change to idle, so there was later input that the record never saw. That input is dated as late as
    /// the level allows: `at` if active, or `idle_after` before `at` if idle.
    pub fn as_of(self, at: Time, timings: &Timings) -> Self {
        match self.level {
            _ if self.falls_at(timings).is_none_or(|falls_at| falls_at >= at) => self,
            Level::Active => Self { last_input: at, ..self },
            _ => Self { last_input: at - timings.idle_after, ..self },
        }
    }
}
