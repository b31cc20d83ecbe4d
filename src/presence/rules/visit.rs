//! The rules that apply only to anonymous site visitors.
//!
//! A visitor has a record as a user does. Each page view is an HTTP session, whose session id and connection id are the
//! same UUID.

use std::{sync::Arc, time::Duration};

use super::{
    rate::Priority,
    transition::{Effect, Transition},
};
use crate::{
    directory::Profile,
    presence::{
        client::{Client, Transport, Viewed},
        ids::{ConnectionId, SessionId},
        input::{Attach, Attached, Refusal, TokenRole},
        record::{ConnectionState, EndReason, Record, Session},
        room::Grants,
    },
    time::Time,
};

impl Attached {
    pub fn view(id: SessionId) -> Self {
        Self { session: id, connection: ConnectionId(id.0) }
    }
}

impl Attach {
    pub fn view(id: SessionId, viewed: Viewed) -> Self {
        let ids = Attached::view(id);
        Self {
            session: None,
            // Visitors have no directory entry, which an attach that continues nothing would read.
            continues: Some(ids.connection),
            new: ids,
            client: Arc::new(Client { viewed: Some(Box::new(viewed)), ..Client::new(Transport::Http) }),
            idle: None,
            claims: Profile::default(),
            role: TokenRole::default(),
            grants: Grants::everything(),
            rooms: None,
            takes_work: None,
            policy: None,
        }
    }
}

impl Record {
    pub fn online_since(&self) -> Option<Time> {
        self.period.as_ref().map(|period| period.started_at)
    }

    pub fn view_ids(&self) -> impl Iterator<Item = SessionId> {
        self.sessions().iter().map(|session| session.id)
    }

    /// What history keeps of a visitor's record. Its views' rows have their pages, and it needs no tombstones, because
    /// a beat never starts a view.
    pub fn without_pages(&self) -> Self {
        let mut record = Self { tombstones: Vec::new(), ..self.clone() };
        record.set_pages(|_| Some(Viewed::default()));
        record
    }

    /// Replaces the page of each view for which `page_of` has one.
    pub fn set_pages(&mut self, mut page_of: impl FnMut(SessionId) -> Option<Viewed>) {
        for session in self.sessions_mut() {
            if let Some(page) = page_of(session.id) {
                Arc::make_mut(&mut session.client).viewed = Some(Box::new(page));
            }
        }
    }

    /// The visitor's open page views, ordered by last input, the most recent last. If none is open, as between two
    /// pages, returns the most recent one that is still in grace.
    pub fn viewing(&self) -> Vec<&Arc<Client>> {
        let mut sessions: Vec<&Session> = self.sessions().iter().collect();
        sessions.sort_by_key(|session| (session.dropped().is_none(), session.attention.last_input, session.started_at));
        let open = sessions.iter().filter(|session| session.dropped().is_none()).count();
        sessions[sessions.len().saturating_sub(open.max(1))..].iter().map(|session| &session.client).collect()
    }
}

impl Transition<'_> {
    /// Corrects what a view shows. If that is one change too many, the view stays as it is.
    pub fn revise(&mut self, connection: ConnectionId, revised: &Viewed) {
        let Some(before) = self.record.on_connection(connection).and_then(|view| view.client.viewed.clone()) else {
            return;
        };
        let after = Viewed { referrer: before.referrer.clone(), address: before.address.clone(), ..revised.clone() };
        if after != *before
            && self.spend(Priority::Low).is_ok()
            && let Some(view) = self.record.on_connection(connection)
        {
            Arc::make_mut(&mut view.client).viewed = Some(Box::new(after));
            let view = view.clone();
            self.write_session(&view, None);
        }
    }

    /// Keeps a page view alive. Unlike a user's heartbeat it never starts a session, because a beat does not carry the
    /// URL and title that a new view needs.
    pub fn beat(&mut self, connection: ConnectionId, idle: Option<Duration>) -> Result<(), Refusal> {
        let now = self.at;
        let left = |session: &Session| session.dropped().is_some_and(|end| end.reason == EndReason::Closed);
        self.record.on_connection(connection).filter(|session| !left(session)).ok_or(Refusal::Detached)?;
        if self.hold_delayed_heartbeat(connection) {
            return Ok(());
        }
        let session = self.record.on_connection(connection).ok_or(Refusal::Detached)?;
        let resumed = std::mem::replace(&mut session.connection_state, ConnectionState::Http) != ConnectionState::Http;
        session.last_proof = now;
        self.raise(if resumed { Effect::Durable } else { Effect::Quiet });
        self.set_silence(connection, None);
        if let Some(idle) = idle {
            // The view stays open even if this report is one change too many.
            _ = self.report_input(connection, now - idle);
        }
        Ok(())
    }
}
