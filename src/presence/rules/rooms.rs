//! Joining and leaving rooms, and sending to them. Membership belongs to a session, and a user is in a room while any of
//! their sessions is.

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
        meta::{Meta, MetaAction, MetaEdit},
        room::{ROOMS_PER_SESSION, ROOMS_PER_USER, RoomMembership},
    },
};

impl Transition<'_> {
    pub fn join(&mut self, connection: ConnectionId, room: &RoomId, meta: Option<Meta>) -> Result<(), Refusal> {
        let of_user = self.record.rooms().count();
        let session = self.record.on_connection(connection).ok_or(Refusal::Detached)?;
        if !session.is_in(room) {
            if session.memberships.len() >= ROOMS_PER_SESSION || of_user >= ROOMS_PER_USER {
                return Err(Refusal::TooManyRooms);
            }
            self.spend_on_room(room)?;
        }
        self.enter(connection, room, MetaAction::Set(meta));
        Ok(())
    }

    /// A message changes nothing in the record but the user's allowance.
    pub fn spend_on_message(&mut self, connection: ConnectionId) -> Result<(), Refusal> {
        self.record.on_connection(connection).filter(|session| session.dropped().is_none()).ok_or(Refusal::Detached)?;
        self.spend(Priority::Low)?;
        self.raise(Effect::Quiet);
        Ok(())
    }

    fn spend_on_room(&mut self, room: &RoomId) -> Result<(), Refusal> {
        self.spend(Priority::Low).map_err(|_| Refusal::TooManyChanges { room: Some(room.clone()) })
    }

    /// For a session that is in the room already, this changes nothing in the record.
    fn enter(&mut self, connection: ConnectionId, room: &RoomId, action: MetaAction) {
        let Some(session) = self.record.on_connection(connection) else { return };
        self.metas.push(MetaEdit { session: session.id, room: room.clone(), action });
        if !session.is_in(room) {
            session.memberships.push(RoomMembership { room: room.clone() });
            self.raise(Effect::Live);
        }
    }

    pub fn keep_rooms(&mut self, connection: ConnectionId, keep: impl Fn(&RoomId) -> bool) {
        let Some(session) = self.record.on_connection(connection) else { return };
        if session.memberships.extract_if(.., |membership| !keep(&membership.room)).count() > 0 {
            self.raise(Effect::Durable);
        }
    }

    pub fn check_rooms(&self, session: SessionId, attach: &Attach) -> Result<(), Refusal> {
        let Some(rooms) = &attach.rooms else { return Ok(()) };
        let elsewhere = self.record.memberships().filter(|(other, _)| *other != session).count();
        let fits = rooms.len() <= ROOMS_PER_SESSION && rooms.len() + elsewhere <= ROOMS_PER_USER;
        if fits { Ok(()) } else { Err(Refusal::TooManyRooms) }
    }

    /// Replaces the session's rooms.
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
            match session.is_in(room) {
                true => {}
                false if continues => self.spend_on_room(room)?,
                false => self.charge(),
            }
            self.enter(connection, room, MetaAction::Repeat(meta.as_ref().map(|meta| meta.set_by(connection))));
        }
        Ok(())
    }
}
