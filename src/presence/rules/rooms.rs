//! Rooms: a session sits in them, and a user is in a room while any of their sessions is.

use std::collections::BTreeMap;

use super::transition::{Effect, Transition};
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
        self.sessions().iter().flat_map(|session| &session.seats).map(|seat| &seat.room)
    }

    /// The rooms that one session is in, with its `meta`.
    pub fn rooms_of(&self, session: SessionId) -> BTreeMap<RoomId, Option<Meta>> {
        let seats = self.sessions().iter().filter(|found| found.id == session).flat_map(|found| &found.seats);
        seats.map(|seat| (seat.room.clone(), seat.meta.clone())).collect()
    }

    /// `None` unless the user is in the room.
    pub fn meta_in(&self, room: &RoomId) -> Option<Option<&Meta>> {
        self.latest_seat(room).map(|seat| seat.meta.as_ref())
    }

    fn latest_seat(&self, room: &RoomId) -> Option<&RoomMembership> {
        let seats = self.sessions().iter().flat_map(|session| &session.seats);
        seats.filter(|seat| seat.room == *room).max_by_key(|seat| seat.turn)
    }
}

impl Transition<'_> {
    pub fn join(&mut self, connection: ConnectionId, room: &RoomId, meta: Option<Meta>) -> Result<(), Refusal> {
        let of_user = self.record.rooms().count();
        let seats = &self.record.on_connection(connection).ok_or(Refusal::Detached)?.seats;
        let full = seats.len() >= ROOMS_PER_SESSION || of_user >= ROOMS_PER_USER;
        if full && seats.iter().all(|seat| seat.room != *room) {
            return Err(Refusal::TooManyRooms);
        }
        self.seat(connection, room, meta);
        Ok(())
    }

    fn seat(&mut self, connection: ConnectionId, room: &RoomId, meta: Option<Meta>) {
        let latest = self.record.latest_seat(room).cloned();
        let Some(session) = self.record.on_connection(connection) else { return };
        if latest.as_ref().is_some_and(|latest| latest.meta == meta && session.seats.contains(latest)) {
            return;
        }
        session.seats.retain(|seat| seat.room != *room);
        session.seats.push(RoomMembership {
            room: room.clone(),
            meta,
            turn: latest.map_or(0, |latest| latest.turn + 1),
        });
        self.raise(Effect::Live);
    }

    pub fn keep_rooms(&mut self, connection: ConnectionId, keep: impl Fn(&RoomId) -> bool) {
        let Some(session) = self.record.on_connection(connection) else { return };
        if session.seats.extract_if(.., |seat| !keep(&seat.room)).count() > 0 {
            self.raise(Effect::Durable);
        }
    }

    pub fn check_rooms(&self, session: SessionId, attach: &Attach) -> Result<(), Refusal> {
        let Some(rooms) = &attach.rooms else { return Ok(()) };
        let others = self.record.sessions().iter().filter(|other| other.id != session);
        let elsewhere: usize = others.map(|other| other.seats.len()).sum();
        let fits = rooms.len() <= ROOMS_PER_SESSION && rooms.len() + elsewhere <= ROOMS_PER_USER;
        if fits { Ok(()) } else { Err(Refusal::TooManyRooms) }
    }

    /// Every heartbeat repeats its rooms, so only a new room or new `meta` counts as joining.
    pub fn set_rooms(&mut self, connection: ConnectionId, rooms: &BTreeMap<RoomId, Option<Meta>>) {
        self.keep_rooms(connection, |room| rooms.contains_key(room));
        for (room, meta) in rooms {
            let Some(session) = self.record.on_connection(connection) else { return };
            if !session.seats.iter().any(|seat| seat.room == *room && seat.meta == *meta) {
                self.seat(connection, room, meta.clone());
            }
        }
    }
}
