//! The data that a session attaches to its place in a room, such as a cursor.
//!
//! It changes many times a second and is no part of history, so it is not in the record. The rules only say how to
//! edit it, and the live store keeps it beside the record.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::ids::SessionId;
use crate::directory::{Key, RoomId};

const META_BYTES: usize = 1024;

/// Any JSON value, kept in serialised form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meta(Arc<RawValue>);

impl Meta {
    /// Returns `None` for JSON `null`, and an error if the value is larger than `META_BYTES`.
    pub fn new(value: &Value) -> Result<Option<Self>, String> {
        let raw = serde_json::value::to_raw_value(value).map_err(|error| error.to_string())?;
        match raw.get().len() {
            bytes if bytes > META_BYTES => Err(format!("`meta` is {bytes} bytes of JSON; the limit is {META_BYTES}")),
            _ => Ok((!value.is_null()).then(|| Self(raw.into()))),
        }
    }
}

impl PartialEq for Meta {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

/// What to do with one session's `meta` in one room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetaEdit {
    pub session: SessionId,
    pub room: RoomId,
    pub action: MetaAction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetaAction {
    Set(Option<Meta>),
    /// As `Set`, unless the session has this `meta` already. Every heartbeat repeats its rooms, and two tabs with
    /// different `meta` must not keep overriding each other.
    Repeat(Option<Meta>),
    /// As `Repeat`, for what the live store may have lost. It keeps the order that it had.
    Restore(Option<Meta>, u64),
    /// The session has left the room.
    Remove,
}

/// Edits that the live store has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetaChange {
    pub key: Key,
    /// The [`SessionMeta::order`] of all that they set.
    pub order: u64,
    pub edits: Vec<MetaEdit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SessionMeta {
    /// Rises with time. Others see the `meta` of the session whose order is highest.
    pub order: u64,
    pub meta: Option<Meta>,
    /// Set on a copy whose original the live store may have lost.
    in_doubt: bool,
}

impl SessionMeta {
    pub fn new(order: u64, meta: Option<Meta>) -> Self {
        Self { order, meta, in_doubt: false }
    }
}

/// What one user's sessions have set in one room. It may include sessions that are not there.
pub type RoomMetas = BTreeMap<SessionId, SessionMeta>;

/// What one user's sessions have set, by room.
#[derive(Clone, Debug, Default)]
pub struct UserMetas(BTreeMap<RoomId, RoomMetas>);

impl UserMetas {
    /// Returns whether the edit did anything.
    pub fn apply(&mut self, MetaEdit { session, room, action }: &MetaEdit, order: u64) -> bool {
        let of_room = self.0.entry(room.clone()).or_default();
        let has = |meta: &Option<Meta>| of_room.get(session).is_some_and(|set| set.meta == *meta && !set.in_doubt);
        let order = if let MetaAction::Restore(_, earlier) = action { *earlier } else { order };
        let edited = match action {
            MetaAction::Repeat(meta) | MetaAction::Restore(meta, _) if has(meta) => false,
            MetaAction::Set(meta) | MetaAction::Repeat(meta) | MetaAction::Restore(meta, _) => {
                of_room.insert(*session, SessionMeta::new(order, meta.clone()));
                true
            }
            MetaAction::Remove => of_room.remove(session).is_some(),
        };
        if of_room.is_empty() {
            self.0.remove(room);
        }
        edited
    }

    /// The next [`Self::merge`] of each room then replaces all that has not been edited meanwhile.
    pub fn doubt(&mut self) {
        self.0.values_mut().flat_map(BTreeMap::values_mut).for_each(|set| set.in_doubt = true);
    }

    /// Takes in what was read from the live store, except where a later edit is known.
    pub fn merge(&mut self, room: &RoomId, mut read: RoomMetas) {
        for (session, known) in self.0.remove(room).into_iter().flatten().filter(|(_, known)| !known.in_doubt) {
            if read.get(&session).is_none_or(|set| set.order < known.order) {
                read.insert(session, known);
            }
        }
        self.0.extend((!read.is_empty()).then(|| (room.clone(), read)));
    }

    pub fn in_room(&self, room: &RoomId) -> Option<&RoomMetas> {
        self.0.get(room)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
