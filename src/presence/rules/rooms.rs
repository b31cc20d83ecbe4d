//! Joining and leaving rooms. Membership belongs to a session, and a user is in a room while any of their sessions is.

use std::collections::BTreeMap;

use super::{
    rate::Priority,
    transition::{Effect, Transition},
};
use crate::{
    directory::RoomId,
    presence::{
        ids::{ConnectionId, SessionId},
        input::{Attach, Refusal},
        record::Record,
        room::{Meta, ROOMS_PER_SESSION, ROOMS_PER_USER, RoomMembership},
    },
};

impl Record {
    /// The rooms that the user is in, once for each session that is there.
    pub fn rooms(&self) -> impl Iterator<Item = &RoomId> {
        self.sessions().iter().flat_map(|session| &session.memberships).map(|membership| &membership.room)
    }

    /// The rooms that one session is in, with its `meta`.
    pub fn rooms_of(&self, session: SessionId) -> BTreeMap<RoomId, Option<Meta>> {
        let memberships =
            self.sessions().iter().filter(|found| found.id == session).flat_map(|found| &found.memberships);
        memberships.map(|membership| (membership.room.clone(), membership.meta.clone())).collect()
    }

    /// The `meta` that the user last set in the room. `None` if they are not in it, and `Some(None)` if they are in it
    /// without `meta`.
    pub fn meta_in(&self, room: &RoomId) -> Option<Option<&Meta>> {
        self.latest_membership(room).map(|membership| membership.meta.as_ref())
    }

    fn latest_membership(&self, room: &RoomId) -> Option<&RoomMembership> {
        let memberships = self.sessions().iter().flat_map(|session| &session.memberships);
        memberships.filter(|membership| membership.room == *room).max_by_key(|membership| membership.sequence)
    }
}

impl Transition<'_> {
    pub fn join(&mut self, connection: ConnectionId, room: &RoomId, meta: Option<Meta>) -> Result<(), Refusal> {
        let of_user = self.record.rooms().count();
        let memberships = &self.record.on_connection(connection).ok_or(Refusal::Detached)?.memberships;
        let full = memberships.len() >= ROOMS_PER_SESSION || of_user >= ROOMS_PER_USER;
        if memberships.iter().all(|membership| membership.room != *room) {
            if full {
                return Err(Refusal::TooManyRooms);
            }
            self.spend_on_room(room)?;
        }
        self.set_membership(connection, room, meta);
        Ok(())
    }

    fn spend_on_room(&mut self, room: &RoomId) -> Result<(), Refusal> {
        self.spend(Priority::Low).map_err(|_| Refusal::TooManyChanges { room: Some(room.clone()) })
    }

    fn set_membership(&mut self, connection: ConnectionId, room: &RoomId, meta: Option<Meta>) {
        let latest = self.record.latest_membership(room).cloned();
        let Some(session) = self.record.on_connection(connection) else { return };
        if latest.as_ref().is_some_and(|latest| latest.meta == meta && session.memberships.contains(latest)) {
            return;
        }
        session.memberships.retain(|membership| membership.room != *room);
        session.memberships.push(RoomMembership {
            room: room.clone(),
            meta,
            sequence: latest.map_or(0, |latest| latest.sequence + 1),
        });
        self.raise(Effect::Live);
    }

    pub fn keep_rooms(&mut self, connection: ConnectionId, keep: impl Fn(&RoomId) -> bool) {
        let Some(session) = self.record.on_connection(connection) else { return };
        if session.memberships.extract_if(.., |membership| !keep(&membership.room)).count() > 0 {
            self.raise(Effect::Durable);
        }
    }

    pub fn check_rooms(&self, session: SessionId, attach: &Attach) -> Result<(), Refusal> {
        let Some(rooms) = &attach.rooms else { return Ok(()) };
        let others = self.record.sessions().iter().filter(|other| other.id != session);
        let elsewhere: usize = others.map(|other| other.memberships.len()).sum();
        let fits = rooms.len() <= ROOMS_PER_SESSION && rooms.len() + elsewhere <= ROOMS_PER_USER;
        if fits { Ok(()) } else { Err(Refusal::TooManyRooms) }
    }

    /// Replaces the session's rooms. Every heartbeat repeats the list, so a room whose `meta` is unchanged is left
    /// alone. Otherwise two tabs with different `meta` would keep overriding each other.
    ///
    /// The rate limit refuses rooms only to a heartbeat that `continues` its connection. Any other must succeed, or
    /// the client would not learn of its new connection.
    pub fn set_rooms(
        &mut self,
        connection: ConnectionId,
        rooms: &BTreeMap<RoomId, Option<Meta>>,
        continues: bool,
    ) -> Result<(), Refusal> {
        self.keep_rooms(connection, |room| rooms.contains_key(room));
        for (room, meta) in rooms {
            let Some(session) = self.record.on_connection(connection) else { break };
            match session.memberships.iter().find(|membership| membership.room == *room) {
                Some(membership) if membership.meta == *meta => continue,
                Some(_) => {}
                None if continues => self.spend_on_room(room)?,
                None => self.charge(),
            }
            self.set_membership(connection, room, meta.clone());
        }
        Ok(())
    }
}
