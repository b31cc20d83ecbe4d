//! Decides what is credited after a fault: a dead node, a restart, a freeze, or an outage of the live store.
//!
//! A session that nobody could hear is put in grace with the end `ServerLost`, dated at the last evidence that its
//! client was there. If the client resumes it, the period is unbroken. Otherwise that end stands.

use std::time::Duration;

use super::transition::{Effect, RuleContext, Transition};
use crate::{
    presence::{
        client::Transport,
        ids::ConnectionId,
        input::{Input, LocalSocket, NodesLost, Outage},
        record::{ConnectionState, End, EndReason, Session},
        timings::Timings,
    },
    time::{Freeze, Time},
};

impl Transition<'_> {
    /// Corrects each session's connection state with facts that the record lacks: which sockets this node holds, and
    /// whether a node died or froze, the service restarted or the live store lost data.
    pub fn recover(&mut self, input: &Input, now: Time) {
        let (context, changed_at) = (self.context, self.record.changed_at);
        let timings = context.timings;
        let mut changed = context.lost_at.is_some() && self.record.is_online();
        for session in self.record.sessions_mut() {
            if let Some(backend) = &mut session.backend {
                let restart =
                    if let Input::Restart(outage) = input { Some((outage.began_at(), outage.back_at)) } else { None };
                let frozen = context.frozen.map(|freeze| (freeze.from, freeze.until));
                let blind = context.blind.map(|(from, until)| (from, until.min(now)));
                for deaf in [restart, frozen, blind].into_iter().flatten() {
                    changed |= backend.outlast(deaf, timings.restart_window);
                }
                continue;
            }
            let before = session.connection_state;
            let held = context.held.iter().find(|held| held.connection == session.connection);
            match (held, session.connection_state, input, context.lost_at) {
                (Some(held), ..) => session.confirm_local_socket(held, ConnectionState::Socket(context.node)),
                (None, _, Input::Restart(outage), lost_at) => {
                    session.handle_restart(outage, lost_at.is_some(), timings)
                }
                (None, ConnectionState::Socket(node), Input::NodesLost(lost), _)
                    if lost.signs_of_life.contains_key(&node) =>
                {
                    session.handle_lost_node(lost, lost.signs_of_life[&node], now, now + timings.grace, timings);
                }
                // The record says that the socket is on this node, but it is not: the live store lost the change that
                // closed it.
                (None, ConnectionState::Socket(node), ..) if node == context.node => {
                    session.mark_server_lost(changed_at, now, changed_at + timings.grace, timings);
                }
                // The time of the latest heartbeat was lost with the live store's record.
                (None, ConnectionState::Http, _, Some(lost_at)) => {
                    let watched_until = context.watched_until.min(lost_at).min(now);
                    session.await_heartbeat(session.least_last_heartbeat(watched_until, timings), now, timings);
                }
                (None, ConnectionState::Http | ConnectionState::Dropped { .. }, ..) => {
                    context.frozen.into_iter().for_each(|freeze| session.extend_after_freeze(freeze, now, timings));
                    if let Some(outage) = context.blind {
                        session.extend_after_store_outage(outage, context.watched_until, now, timings);
                    }
                }
                _ => {}
            }
            changed |= session.connection_state != before;
        }
        if changed {
            self.raise(Effect::Durable);
        }
    }

    /// The earliest that the input can have been sent. A heartbeat may have waited through a freeze.
    pub fn sent_at(&self, transport: Transport) -> Time {
        self.delaying_freeze(transport).map_or(self.context.now, |freeze| freeze.from)
    }

    fn delaying_freeze(&self, transport: Transport) -> Option<Freeze> {
        let RuleContext { now, timings, frozen, .. } = self.context;
        frozen.filter(|freeze| {
            transport == Transport::Http && freeze.may_have_delayed(now) && freeze.length() > timings.grace
        })
    }

    /// A heartbeat that is read just after a freeze may have been sent at its start, by a client that has since gone.
    /// So it proves only that much, and the session waits for the next one. Returns whether this is such a heartbeat.
    pub fn hold_delayed_heartbeat(&mut self, connection: ConnectionId) -> bool {
        let (now, timings, freeze) = (self.at, self.context.timings, self.delaying_freeze(Transport::Http));
        let Some((freeze, session)) = freeze.zip(self.record.on_connection(connection)) else { return false };
        // A session that has been heard from since, here or on another node, gains nothing from the freeze.
        if session.last_proof >= freeze.until {
            return false;
        }
        session.await_heartbeat(freeze.from, now, timings);
        self.raise(Effect::Durable);
        true
    }
}

impl Session {
    /// Takes the last input from a socket that is open on this node. If another node presumed this one dead and dropped
    /// the connection, marks it as connected again.
    fn confirm_local_socket(&mut self, held: &LocalSocket, connection_state: ConnectionState) {
        self.attention.last_input = self.attention.last_input.max(held.last_input);
        match self.dropped().map(|end| end.reason) {
            None => self.connection_state = connection_state,
            Some(EndReason::ServerLost) => {
                (self.connection_state, self.in_doubt) = (connection_state, self.silent_since.is_some())
            }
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

    /// Gives an HTTP session a whole timeout and grace from `from` for its next heartbeat.
    fn await_heartbeat(&mut self, alive_at: Time, from: Time, timings: &Timings) {
        self.mark_server_lost(alive_at, alive_at, from + timings.http_timeout + timings.grace, timings);
    }

    /// The earliest that the last heartbeat before `time` can have been, given that heartbeats may be missing from the
    /// record. Half a timeout of silence puts a session in doubt, and that is never missing.
    fn least_last_heartbeat(&self, time: Time, timings: &Timings) -> Time {
        self.silent_since.unwrap_or(time - timings.http_timeout / 2).max(self.last_proof)
    }

    /// Gives the session more time if its grace or HTTP timeout expired while the live store was failing (`from` to
    /// `to`). The client may have sent a resume or heartbeat that still waits on some node, or that the store has lost.
    fn extend_after_store_outage(
        &mut self,
        (from, to): (Time, Time),
        watched_until: Time,
        now: Time,
        timings: &Timings,
    ) {
        let times_out_at = self.last_proof + timings.http_timeout;
        match &mut self.connection_state {
            ConnectionState::Dropped { until, .. } if (from..=to.min(now)).contains(until) => {
                *until = now + timings.grace
            }
            ConnectionState::Http if times_out_at <= to.min(now) => {
                self.await_heartbeat(self.least_last_heartbeat(from.min(watched_until), timings), now, timings);
            }
            _ => {}
        }
    }

    /// An HTTP session does not time out for heartbeats that this node was in no state to read.
    fn extend_after_freeze(&mut self, freeze: Freeze, now: Time, timings: &Timings) {
        let timed_out = (freeze.from..freeze.caught_up_at()).contains(&(self.last_proof + timings.http_timeout));
        let unheard = self.connection_state == ConnectionState::Http && self.last_proof <= freeze.from;
        if unheard && timed_out && freeze.until <= now && freeze.length() <= timings.restart_window {
            self.await_heartbeat(self.last_proof, freeze.until, timings);
        }
    }

    /// The session ends when its node was last alive, unless that node had noted an earlier end or silence.
    fn handle_lost_node(&mut self, lost: &NodesLost, alive_at: Time, noticed_at: Time, until: Time, timings: &Timings) {
        let ended_at = lost.unsaved.values().find_map(|unsaved| unsaved.ends.get(&self.connection));
        match ended_at.filter(|ended_at| **ended_at >= self.last_proof) {
            Some(&ended_at) => self.mark_server_lost(ended_at, ended_at, until, timings),
            None => self.mark_server_lost(self.silent_since.unwrap_or(alive_at), noticed_at, until, timings),
        }
    }

    /// Puts a session from before a restart in grace. After an outage longer than `restart_window`, that grace has
    /// already expired, so the session ends at once.
    fn handle_restart(&mut self, outage: &Outage, lacks_heartbeats: bool, timings: &Timings) {
        let &Outage { ref lost, back_at } = outage;
        if self.last_proof >= back_at {
            return;
        }
        let mut until = outage.began_at();
        if back_at.since(until) <= timings.restart_window {
            let http = self.client.transport == Transport::Http;
            let left = self.dropped().is_some_and(|end| end.reason != EndReason::ServerLost);
            until = back_at + timings.grace + if http && !left { timings.http_timeout } else { Duration::ZERO };
        }
        let alive_at = match self.connection_state {
            ConnectionState::Dropped { end, .. } => {
                self.connection_state = ConnectionState::Dropped { end, noticed_at: back_at, until };
                self.in_doubt = true;
                return;
            }
            ConnectionState::Socket(node) => lost.signs_of_life.get(&node).copied().unwrap_or_default(),
            // A visitor's silence is not stored, and their timeout is short.
            ConnectionState::Http if lacks_heartbeats && self.client.viewed.is_some() => outage.began_at(),
            ConnectionState::Http if lacks_heartbeats => self.least_last_heartbeat(outage.watched_until(), timings),
            ConnectionState::Http | ConnectionState::Backend => self.last_proof,
        };
        self.handle_lost_node(lost, alive_at, back_at, until, timings);
    }
}
