//! Handles a WebSocket `hello` or an HTTP heartbeat, which starts a session, resumes one, or keeps one alive.

use std::sync::Arc;

use super::{
    rate::Priority,
    transition::{Effect, Transition},
};
use crate::{
    directory::Profile,
    presence::{
        client::{Client, Transport},
        event::EventData,
        ids::{ConnectionId, PeriodId},
        input::{Attach, Attached, Refusal, TokenRole},
        record::{Attention, ConnectionState, EndReason, Period, Session},
        room::Grants,
    },
};

impl Transition<'_> {
    pub fn attach(&mut self, attach: &Attach) -> Result<Attached, Refusal> {
        self.check_kick(attach)?;
        let is_named = |session: &&Session| {
            session.backend.is_none()
                && (Some(session.id) == attach.session
                    || [attach.continues, Some(attach.new.connection)].contains(&Some(session.connection)))
        };
        self.end_absent_sessions(self.record.sessions().iter().find(is_named).map(|session| session.id));
        let attached = match self.record.sessions().iter().find(is_named) {
            Some(session) => {
                let attached = Attached { session: session.id, connection: session.next_connection(attach)? };
                self.check_rooms(attached.session, attach)?;
                if attach.continues == Some(attached.connection) {
                    self.spend_on_token(attached.connection, &attach.claims, attach.role)?;
                } else {
                    self.spend(Priority::High)?;
                }
                self.absorb(&attach.claims);
                self.resume(attached, attach);
                attached
            }
            None => {
                self.check_tombstones(attach)?;
                self.check_rooms(attach.new.session, attach)?;
                self.start(attach)?
            }
        };
        if attach.client.transport == Transport::Http {
            self.hold_delayed_heartbeat(attached.connection);
        }
        self.note_role(attached.connection, attach.role);
        self.set_takes_work(attached.connection, attach.takes_work);
        self.keep_rooms(attached.connection, |room| attach.grants.allows(room));
        if let Some(rooms) = &attach.rooms {
            self.set_rooms(attached.connection, rooms, attach.continues == Some(attached.connection))?;
        }
        self.take_notices(attached.connection);
        Ok(attached)
    }

    pub fn refresh_token(
        &mut self,
        connection: ConnectionId,
        claims: &Profile,
        role: TokenRole,
        grants: &Grants,
    ) -> Result<(), Refusal> {
        self.keep_rooms(connection, |room| grants.allows(room));
        self.spend_on_token(connection, claims, role)?;
        self.absorb(claims);
        self.note_role(connection, role);
        Ok(())
    }

    /// A token on an open connection counts as a change if it alters the profile or the session's role.
    fn spend_on_token(&mut self, connection: ConnectionId, claims: &Profile, role: TokenRole) -> Result<(), Refusal> {
        let mut profile = self.record.profile.clone();
        profile.absorb(claims, self.at);
        let new_role = self.record.on_connection(connection).is_some_and(|session| session.role != role.role);
        if new_role || profile != self.record.profile { self.spend(Priority::Normal) } else { Ok(()) }
    }

    fn set_takes_work(&mut self, connection: ConnectionId, takes_work: Option<bool>) {
        let Some((session, takes_work)) = self.record.on_connection(connection).zip(takes_work) else { return };
        if std::mem::replace(&mut session.takes_no_work, !takes_work) == takes_work {
            self.raise(Effect::Live);
        }
    }

    /// The client as it may be stored.
    fn client_of(&self, attach: &Attach) -> Arc<Client> {
        match self.keeps_history() {
            true => attach.client.clone(),
            false => Arc::new(Client { ip: None, user_agent: None, ..Client::clone(&attach.client) }),
        }
    }

    fn keeps_history(&self) -> bool {
        self.record.policy.as_ref().is_none_or(|policy| policy.history)
    }

    fn absorb(&mut self, claims: &Profile) {
        let mut profile = self.record.profile.clone();
        profile.absorb(claims, self.at);
        self.set_profile(profile);
    }

    /// A client that reconnects by itself names its old session. A user who chooses to come back names none.
    fn check_kick(&self, attach: &Attach) -> Result<(), Refusal> {
        let was_kicked =
            |session| self.record.predates_kick(session) || self.record.tombstone(session) == Some(EndReason::Kicked);
        if attach.session.is_some_and(was_kicked) { Err(Refusal::Kicked) } else { Ok(()) }
    }

    /// Refuses a heartbeat for a session that has left, since it may have been sent before that. A `hello` or a first
    /// heartbeat is allowed: it means that the user chose to come back.
    fn check_tombstones(&self, attach: &Attach) -> Result<(), Refusal> {
        match attach.session.and_then(|session| self.record.tombstone(session)) {
            Some(_) if attach.continues.is_some() => Err(Refusal::Detached),
            _ => Ok(()),
        }
    }

    fn connection_state(&self, attach: &Attach) -> ConnectionState {
        match attach.client.transport {
            Transport::Http => ConnectionState::Http,
            Transport::Backend => ConnectionState::Backend,
            Transport::Websocket | Transport::Import => ConnectionState::Socket(self.context.node),
        }
    }

    fn resume(&mut self, attached: Attached, attach: &Attach) {
        let (now, connection_state) = (self.at, self.connection_state(attach));
        let (sent_at, client) = (self.sent_at(attach.client.transport), self.client_of(attach));
        let Some(session) = self.record.sessions_mut().iter_mut().find(|session| session.id == attached.session) else {
            return;
        };
        let continued = (session.connection, session.connection_state) == (attached.connection, connection_state);
        (session.connection, session.connection_state) = (attached.connection, connection_state);
        // Not `now`, which is later if this input had to wait.
        session.last_proof = session.last_proof.max(sent_at);
        if !continued {
            let device = attach.client.device.clone().or_else(|| session.client.device.clone());
            session.client = Arc::new(Client { device, ..Client::clone(&client) });
        }
        self.raise(Effect::Quiet);
        self.set_silence(attached.connection, None);
        if let Some(idle) = attach.idle {
            // The session goes on even if this report is one change too many.
            _ = self.report_input(attached.connection, sent_at - idle);
        }
        let timings = self.context.timings;
        if let Some(session) = self.record.on_connection(attached.connection).filter(|_| !continued) {
            // If the session was on another node's socket, `last_input` may be stale, so correct it from the level.
            session.attention = session.attention.as_of(now, timings);
            let session = session.clone();
            self.write_session(&session, None);
        }
    }

    pub fn start(&mut self, attach: &Attach) -> Result<Attached, Refusal> {
        let (now, timings) = (self.at, self.context.timings);
        let connected = self.record.sessions().iter().filter(|session| session.dropped().is_none());
        if connected.count() >= timings.sessions_per_user {
            return Err(Refusal::TooManySessions(timings.sessions_per_user));
        }
        self.spend(Priority::Normal)?;
        while self.record.sessions().len() >= timings.sessions_per_user {
            let dropped = self.record.sessions().iter().filter_map(|session| Some((session.dropped()?.at, session.id)));
            let Some((_, earliest)) = dropped.min() else { break };
            self.end_grace(earliest);
        }
        self.absorb(&attach.claims);
        let attached = Attached { session: self.record.id_after_kick(attach.new.session), ..attach.new };
        // An input that had to wait must not prolong the period that it joins.
        let sent_at = self.sent_at(attach.client.transport);
        let started_at = self.record.period.as_ref().map_or(now, |period| sent_at.max(period.started_at));
        let session = Session {
            id: attached.session,
            started_at,
            department: self.record.profile.department().cloned(),
            position: self.record.profile.position().cloned(),
            client: self.client_of(attach),
            role: attach.role.role,
            connection: attach.new.connection,
            connection_state: self.connection_state(attach),
            last_proof: started_at,
            attention: Attention::at(now, now - attach.idle.unwrap_or_default(), timings),
            in_doubt: false,
            silent_since: None,
            memberships: Vec::new(),
            takes_no_work: attach.takes_work == Some(false),
            backend: None,
            notices: Vec::new(),
        };
        if !self.record.is_online() {
            self.unrecorded = !self.keeps_history();
        }
        self.write_session(&session, None);
        self.emit(EventData::SessionOnline { session: session.id, device: session.client.device.clone() });
        match &mut self.record.period {
            Some(period) => period.sessions.push(session),
            None => {
                self.record.status_state.come_online(now, self.record.last_seen, timings);
                if let Some(lost_at) = self.context.unchecked_since {
                    // History may hold open a period that this record lacks. Unless the client has gone on beating,
                    // the last evidence of it is from before the live store's outage.
                    let evidence = lost_at.min(self.context.watched_until).min(sent_at);
                    self.record.note_seen(if attach.continues.is_some() { sent_at } else { evidence });
                }
                self.record.period = Some(Period {
                    unrecorded: self.unrecorded,
                    ..Period::open(PeriodId(session.id.0), now, vec![session])
                });
            }
        }
        Ok(attached)
    }
}

impl Session {
    /// The connection id that the session has after `attach`. A heartbeat that continues the current HTTP connection
    /// keeps its id, and one that continues a replaced or closed connection is refused. Anything else gets the new id.
    fn next_connection(&self, attach: &Attach) -> Result<ConnectionId, Refusal> {
        let Some(continues) = attach.continues else { return Ok(attach.new.connection) };
        let left = self.dropped().is_some_and(|end| end.reason == EndReason::Closed);
        if self.connection == attach.new.connection {
            Ok(self.connection)
        } else if self.connection != continues || left {
            Err(Refusal::Detached)
        } else if self.client.transport == Transport::Http {
            Ok(continues)
        } else {
            Ok(attach.new.connection)
        }
    }
}
