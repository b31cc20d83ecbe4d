//! What a user's actor remembers of each socket that it supervises.

use std::{collections::BTreeMap, sync::Arc};

use actix::Recipient;

use super::task::SocketCommand;
use crate::{
    directory::{Role, RoomId},
    presence::{Client, LocalSocket, Meta, MetaAction, MetaEdit, Record, SessionId},
    time::Time,
};

pub struct Socket {
    pub session: SessionId,
    pub held: LocalSocket,
    pub client: Arc<Client>,
    pub role: Role,
    pub takes_work: bool,
    pub actor: Recipient<SocketCommand>,
    /// When it was attached, or last reported that it is alive.
    pub confirmed_at: Time,
    /// The `meta` that it last set in each room, and when, in case the live store loses that. It may have left some.
    pub metas: BTreeMap<RoomId, (Option<Meta>, Time)>,
}

impl Socket {
    pub fn is_in(&self, room: &RoomId, record: &Record) -> bool {
        record.sessions_in(room).any(|session| session == self.session)
    }

    /// The rooms that `record` has this socket in.
    pub fn rooms(&self, record: &Record) -> BTreeMap<RoomId, Option<Meta>> {
        let rooms = record.memberships().filter(|(session, _)| *session == self.session);
        rooms.map(|(_, room)| (room.clone(), self.metas.get(room).and_then(|(meta, _)| meta.clone()))).collect()
    }

    pub fn hold_meta(&mut self, room: &RoomId, meta: &Option<Meta>, at: Time, record: &Record) {
        if self.metas.insert(room.clone(), (meta.clone(), at)).is_none() {
            self.metas.retain(|room, _| record.sessions_in(room).any(|session| session == self.session));
        }
    }

    /// The edits that give a live store whatever it has lost of this socket's `meta`.
    pub fn restoring_edits(&self, record: &Record) -> impl Iterator<Item = MetaEdit> {
        self.metas.iter().filter(|(room, _)| self.is_in(room, record)).map(|(room, (meta, at))| MetaEdit {
            session: self.session,
            room: room.clone(),
            action: MetaAction::Restore(meta.clone(), at.0.unsigned_abs() * 1000),
        })
    }
}
