//! Dropping connections, ending sessions, and making sense of those that a lost node or a restart left behind.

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

/// Longer than any heartbeat can be under way, and than a hidden tab sleeps between two.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(3600);

impl Transition<'_> {
    pub fn drop_connection(&mut self, connection: ConnectionId, end: End) {
        let (now, timings) = (self.at, self.given.timings);
        let Some(session) = self.record.on_connection(connection) else { return };
        let mut end = End { at: end.at.min(now).max(session.last_proof), ..end };
        match (session.dropped(), end.reason) {
            (Some(earlier), EndReason::Logout) if earlier.reason == EndReason::Closed => end.at = earlier.at,
            // A beacon shows that a connection that was given up for lost lived until now.
            (Some(earlier), EndReason::Closed | EndReason::Logout) if earlier.reason != EndReason::Closed => {}
            (Some(_), _) => return,
            (None, _) => {}
        }
        if matches!(end.reason, EndReason::Logout | EndReason::Kicked) {
            let session = session.id;
            return self.end_session(session, end);
        }
        session.link = ConnectionState::Dropped { end, noticed_at: now, until: now + timings.grace };
        session.attention = session.attention.as_of(now, timings);
        session.in_doubt |= end.reason == EndReason::Timeout;
        self.raise(Effect::Durable);
    }

    pub fn end_grace(&mut self, id: SessionId) {
        if let Some(end) = self.record.sessions().iter().find(|session| session.id == id).and_then(Session::dropped) {
            self.end_session(id, end);
        }
    }

    pub fn kick(&mut self) {
        while let Some(session) = self.record.sessions().first() {
            let at = session.dropped().map_or(self.at, |end| end.at);
            self.end_session(session.id, End { at, reason: EndReason::Kicked });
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
            // The level of a socket on another node is fresher than its last input.
            period.past_attention = Some(session.attention.as_of(end.at, self.given.timings));
        }
        let deliberate = match end.reason {
            EndReason::Logout | EndReason::Kicked => true,
            EndReason::Closed => session.client.transport == Transport::Http,
            _ => false,
        };
        let tombstones = &mut self.record.tombstones;
        tombstones.retain(|tombstone| tombstone.end.at + TOMBSTONE_LIFE > self.at);
        if deliberate {
            tombstones.drain(..(tombstones.len() + 1).saturating_sub(self.given.timings.sessions_per_user.max(16)));
            tombstones.push(Tombstone { session: id, end });
        }
        self.write_session(&session, Some(end));
        self.emit(EventData::SessionOffline { session: id, end });
    }

    /// Corrects each session's link by what this node knows and the record does not.
    pub fn recover(&mut self, input: &Input, now: Time) {
        let (given, changed_at) = (self.given, self.record.changed_at);
        let timings = given.timings;
        let mut changed = given.lost_at.is_some() && self.record.is_online();
        for session in self.record.sessions_mut() {
            let before = session.link;
            let held = given.held.iter().find(|held| held.connection == session.connection);
            match (held, session.link, input, given.lost_at) {
                (Some(held), ..) => session.vouch(held, ConnectionState::Socket(given.node)),
                (None, _, Input::Restart(outage), _) => session.restore(outage, timings),
                (None, ConnectionState::Socket(node), Input::NodeLost { node: lost, alive_at }, _) if node == *lost => {
                    session.lose(*alive_at, now, now + timings.grace, timings);
                }
                // The record was rolled back past this socket's end.
                (None, ConnectionState::Socket(node), ..) if node == given.node => {
                    session.lose(changed_at, now, changed_at + timings.grace, timings);
                }
                // Only the live store knew its latest heartbeat.
                (None, ConnectionState::Http, _, Some(lost_at)) => {
                    session.lose(lost_at, now, now + timings.http_timeout + timings.grace, timings);
                }
                (None, ConnectionState::Http | ConnectionState::Dropped { .. }, ..) => {
                    given.blind.into_iter().for_each(|blind| session.excuse(blind, now, timings))
                }
                _ => {}
            }
            changed |= session.link != before;
        }
        if changed {
            self.raise(Effect::Durable);
        }
    }
}

impl Session {
    /// How the session ends if it is in grace and is not resumed.
    pub fn dropped(&self) -> Option<End> {
        match self.link {
            ConnectionState::Dropped { end, .. } => Some(end),
            _ => None,
        }
    }

    /// This node holds the socket, even if others have given it up for lost.
    fn vouch(&mut self, held: &LocalSocket, link: ConnectionState) {
        self.attention.last_input = self.attention.last_input.max(held.last_input);
        match self.dropped().map(|end| end.reason) {
            None => self.link = link,
            Some(EndReason::ServerLost) => (self.link, self.in_doubt) = (link, false),
            Some(_) => {}
        }
    }

    fn lose(&mut self, alive_at: Time, noticed_at: Time, until: Time, timings: &Timings) {
        let end = End { at: alive_at.min(noticed_at).max(self.last_proof), reason: EndReason::ServerLost };
        self.attention = self.attention.as_of(end.at, timings);
        self.link = ConnectionState::Dropped { end, noticed_at, until };
        self.in_doubt = true;
    }

    /// No deadline runs out on heartbeats or resumes that the live store could not take, or has forgotten.
    fn excuse(&mut self, (from, to): (Time, Time), now: Time, timings: &Timings) {
        let times_out_at = self.last_proof + timings.http_timeout;
        match &mut self.link {
            ConnectionState::Dropped { until, .. } if (from..=to.min(now)).contains(until) => {
                *until = now + timings.grace
            }
            ConnectionState::Http if times_out_at <= to.min(now) => {
                // Had its heartbeats really stopped that early, it would have been ended before the trouble began.
                let alive_at = if times_out_at + timings.grace < from { from } else { self.last_proof };
                self.lose(alive_at, now, now + timings.http_timeout + timings.grace, timings);
            }
            _ => {}
        }
    }

    fn restore(&mut self, outage: &Outage, timings: &Timings) {
        if self.last_proof >= outage.back_at {
            return;
        }
        let mut until = outage.began_at();
        if outage.back_at.since(until) <= timings.restart_window {
            let http = self.client.transport == Transport::Http;
            let left = self.dropped().is_some_and(|end| end.reason != EndReason::ServerLost);
            until = outage.back_at + timings.grace + if http && !left { timings.http_timeout } else { Duration::ZERO };
        }
        match self.link {
            ConnectionState::Dropped { end, noticed_at, .. } => {
                (self.link, self.in_doubt) = (ConnectionState::Dropped { end, noticed_at, until }, true);
            }
            ConnectionState::Socket(node) => {
                let alive_at = outage.signs_of_life.get(&node).copied().unwrap_or_default();
                self.lose(alive_at, outage.back_at, until, timings);
            }
            ConnectionState::Http => self.lose(outage.began_at(), outage.back_at, until, timings),
        }
    }
}

impl Attention {
    /// If the level was still this high at `at`, there was input that the record never saw: it is dated `at`, or as
    /// late as the level allows.
    pub fn as_of(self, at: Time, timings: &Timings) -> Self {
        match self.level {
            _ if self.falls_at(timings).is_none_or(|falls_at| falls_at >= at) => self,
            Level::Active => Self { last_input: at, ..self },
            _ => Self { last_input: at - timings.idle_after, ..self },
        }
    }
}
