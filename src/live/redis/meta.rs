//! Sessions' `meta`: a hash for each user, whose fields are a session's id followed by a room.

use futures_util::future::try_join_all;

use super::{
    client::Redis,
    scripts::EDIT_META,
    shard::{to_json, unreadable},
};
use crate::{
    directory::{Key, RoomId, SpaceId},
    live::error::Result,
    presence::{MetaAction, MetaChange, MetaEdit, RoomMetas, SessionId, SessionMeta, roster::Member},
};

fn field(session: SessionId, room: &RoomId) -> String {
    format!("{session}{room}")
}

/// A value is the order, a space, and JSON. One that cannot be read is as good as none.
fn parse(value: &[u8]) -> Option<SessionMeta> {
    let (order, json) = str::from_utf8(value).ok()?.split_once(' ')?;
    Some(SessionMeta::new(order.parse().ok()?, serde_json::from_str(json).ok()?))
}

impl Redis {
    pub(super) async fn write_metas(&self, key: &Key, edits: Vec<MetaEdit>) -> Result<MetaChange> {
        self.require_lease()?;
        let shard = self.shard(key);
        let mut script = EDIT_META.key(shard.metas(key));
        script.key(&shard.news).arg((&self.origin, to_json(key)));
        for MetaEdit { session, room, action } in &edits {
            let (verb, meta, order) = match action {
                MetaAction::Set(meta) => ("set", meta, 0),
                MetaAction::Repeat(meta) => ("repeat", meta, 0),
                MetaAction::Restore(meta, order) => ("restore", meta, *order),
                MetaAction::Remove => ("remove", &None, 0),
            };
            script.arg((field(*session, room), to_json(session), to_json(room), verb, to_json(meta), order));
        }
        let (order, made): (String, Vec<bool>) = self.connection.run(&script).await?;
        let edits = edits.into_iter().zip(made).filter_map(|(edit, made)| made.then_some(edit)).collect();
        Ok(MetaChange { key: key.clone(), order: order.parse().map_err(unreadable)?, edits })
    }

    pub(super) async fn read_metas(&self, space: &SpaceId, room: &RoomId, of: &[Member]) -> Result<Vec<RoomMetas>> {
        self.require_lease()?;
        let read = async |(user, record): &Member| {
            let (key, sessions) =
                (Key { space: space.clone(), user: user.clone() }, Vec::from_iter(record.sessions_in(room)));
            if sessions.is_empty() {
                return Ok(RoomMetas::new());
            }
            let mut get = redis::cmd("HMGET");
            get.arg(self.shard(&key).metas(&key)).arg(Vec::from_iter(sessions.iter().map(|id| field(*id, room))));
            let values: Vec<Option<Vec<u8>>> = self.connection.query(&get).await?;
            Ok(sessions.into_iter().zip(values).filter_map(|(id, value)| Some((id, parse(&value?)?))).collect())
        };
        try_join_all(of.iter().map(read)).await
    }
}
