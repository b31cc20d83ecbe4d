//! Dropping connections and ending sessions, including those left open by a dead node, a restart or an outage of the
//! live store.

use std::time::Duration;

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        client::Transport,
        event::EventData,
        ids::{ConnectionId, SessionId},
        input::{Input, LocalSocket, Outage},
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
        let (now, timings) = (self.at, self.context.timings);
        let Some(session) = self.record.on_connection(connection) else { return };
        let mut end = End { at: end.at.min(now).max(session.last_proof), ..end };
        match (session.dropped(), end.reason) {
            (Some(earlier), EndReason::Logout) if earlier.reason == EndReason::Closed => end.at = earlier.at,
            // The connection was presumed lost, but its leave request shows that it was alive until now. Use the new
            // end.
            (Some(earlier), EndReason::Closed | EndReason::Logout) if earlier.reason != EndReason::Closed => {}
            (Some(_), _) => return,
            (None, _) => {}
        }
        if matches!(end.reason, EndReason::Logout | EndReason::Kicked) {
            let session = session.id;
            return self.end_session(session, end);
        }
        session.connection_state = ConnectionState::Dropped { end, noticed_at: now, until: now + timings.grace };
        session.attention = session.attention.as_of(now, timings);
        session.in_doubt |= end.reason == EndReason::Timeout;
        self.raise(Effect::Durable);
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
        let tombstones = &mut self.record.tombstones;
        tombstones.retain(|tombstone| tombstone.end.at + TOMBSTONE_LIFE > self.at);
        if deliberate {
            tombstones.drain(..(tombstones.len() + 1).saturating_sub(self.context.timings.sessions_per_user.max(16)));
            tombstones.push(Tombstone { session: id, end });
        }
        self.write_session(&session, Some(end));
        self.emit(EventData::SessionOffline { session: id, end });
    }

    /// Corrects each session's connection state with facts that the record lacks: which sockets this node holds, and
    /// whether a node died, the service restarted or the live store lost data.
    pub fn recover(&mut self, input: &Input, now: Time) {
        let (context, changed_at) = (self.context, self.record.changed_at);
        let timings = context.timings;
        let mut changed = context.lost_at.is_some() && self.record.is_online();
        for session in self.record.sessions_mut() {
            let before = session.connection_state;
            let held = context.held.iter().find(|held| held.connection == session.connection);
            match (held, session.connection_state, input, context.lost_at) {
                (Some(held), ..) => session.confirm_local_socket(held, ConnectionState::Socket(context.node)),
                (None, _, Input::Restart(outage), _) => session.handle_restart(outage, timings),
                (None, ConnectionState::Socket(node), Input::NodeLost { node: lost, alive_at }, _) if node == *lost => {
                    session.mark_server_lost(*alive_at, now, now + timings.grace, timings);
                }
                // The record says that the socket is on this node, but it is not: the live store lost the change that
                // closed it.
                (None, ConnectionState::Socket(node), ..) if node == context.node => {
                    session.mark_server_lost(changed_at, now, changed_at + timings.grace, timings);
                }
                // The time of the latest heartbeat was lost with the live store's record.
                (None, ConnectionState::Http, _, Some(lost_at)) => {
                    session.mark_server_lost(lost_at, now, now + timings.http_timeout + timings.grace, timings);
                }
                (None, ConnectionState::Http | ConnectionState::Dropped { .. }, ..) => {
                    context.blind.into_iter().for_each(|outage| session.extend_after_store_outage(outage, now, timings))
                }
                _ => {}
            }
            changed |= session.connection_state != before;
        }
        if changed {
            self.raise(Effect::Durable);
        }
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

    /// Takes the last input from a socket that is open on this node. If another node presumed this one dead and dropped
    /// the connection, marks it as connected again.
    fn confirm_local_socket(&mut self, held: &LocalSocket, connection_state: ConnectionState) {
        self.attention.last_input = self.attention.last_input.max(held.last_input);
        match self.dropped().map(|end| end.reason) {
            None => self.connection_state = connection_state,
            Some(EndReason::ServerLost) => (self.connection_state, self.in_doubt) = (connection_state, false),
            Some(_) => {}
        }
    }

    /// Puts the session in grace until `until`. If it is not resumed, it ends at `alive_at` with the reason
    /// `ServerLost`.
    fn mark_server_lost(&mut self, alive_at: Time, noticed_at: Time, until: Time, timings: &Timings) {
        let end = End { at: alive_at.min(noticed_at).max(self.last_proof), reason: EndReason::ServerLost };
        self.attention = self.attention.as_of(end.at, timings);
        self.connection_state = ConnectionState::Dropped { end, noticed_at, until };
        self.in_doubt = true;
    }

    /// Gives the session more time if its grace or HTTP timeout expired while the live store was failing (`from` to
    /// `to`). The client may have sent a resume or heartbeat that the store could not save, or has lost.
    fn extend_after_store_outage(&mut self, (from, to): (Time, Time), now: Time, timings: &Timings) {
        let times_out_at = self.last_proof + timings.http_timeout;
        match &mut self.connection_state {
            ConnectionState::Dropped { until, .. } if (from..=to.min(now)).contains(until) => {
                *until = now + timings.grace
            }
            ConnectionState::Http if times_out_at <= to.min(now) => {
                // If the heartbeats had really stopped that early, the session would have ended before the outage. So
                // later ones were lost, and the client is taken to have been alive at `from`.
                let alive_at = if times_out_at + timings.grace < from { from } else { self.last_proof };
                self.mark_server_lost(alive_at, now, now + timings.http_timeout + timings.grace, timings);
            }
            _ => {}
        }
    }

    /// Puts a session from before a restart in grace. After an outage longer than `restart_window`, that grace has
    /// already expired, so the session ends at once.
    fn handle_restart(&mut self, outage: &Outage, timings: &Timings) {
        if self.last_proof >= outage.back_at {
            return;
        }
        let mut until = outage.began_at();
        if outage.back_at.since(until) <= timings.restart_window {
            let http = self.client.transport == Transport::Http;
            let left = self.dropped().is_some_and(|end| end.reason != EndReason::ServerLost);
            until = outage.back_at + timings.grace + if http && !left { timings.http_timeout } else { Duration::ZERO };
        }
        match self.connection_state {
            ConnectionState::Dropped { end, noticed_at, .. } => {
                (self.connection_state, self.in_doubt) = (ConnectionState::Dropped { end, noticed_at, until }, true);
            }
            ConnectionState::Socket(node) => {
                let alive_at = outage.signs_of_life.get(&node).copied().unwrap_or_default();
                self.mark_server_lost(alive_at, outage.back_at, until, timings);
            }
            ConnectionState::Http => self.mark_server_lost(outage.began_at(), outage.back_at, until, timings),
        }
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
