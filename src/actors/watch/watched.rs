//! A hub's copy of one user's record, serialised at most once for each sight.

use std::{cell::OnceCell, sync::Arc};

use crate::{
    directory::{RoomId, UserId},
    presence::{Record, Sight},
};

pub struct WatchedRecord {
    pub record: Arc<Record>,
    public: OnceCell<Arc<str>>,
    full: OnceCell<Arc<str>>,
}

impl WatchedRecord {
    pub fn new(record: Arc<Record>) -> Self {
        Self { record, public: OnceCell::new(), full: OnceCell::new() }
    }

    /// The user's presence as JSON. In a room it carries their `meta`, and so is not shared with other scopes.
    pub fn json(&self, user: &UserId, sight: Sight, room: Option<&RoomId>) -> Arc<str> {
        let serialise =
            || serde_json::to_string(&self.record.presence(user, sight, room).shown(sight)).unwrap_or_default().into();
        match (room, sight) {
            (Some(_), _) | (None, Sight::Guest) => serialise(),
            (None, Sight::Public) => self.public.get_or_init(serialise).clone(),
            (None, Sight::Full) => self.full.get_or_init(serialise).clone(),
        }
    }

    /// The entry for a user who has left a scope.
    pub fn removed(&self, user: &UserId, sight: Sight) -> Arc<str> {
        let presence = self.json(user, sight, None);
        format!(r#"{},"removed":true}}"#, &presence[..presence.len() - 1]).into()
    }
}
