//! The data that a session attaches to its place in a room, such as a cursor.
//!
//! It changes many times a second and is no part of history, so it is not in the record. The rules only say how to
//! edit it, and the live store keeps it beside the record.
//!
//! A key may be *timed*, as `typing` would be. Nothing is written when its time runs out or its connection drops: whoever
//! shows the `meta` leaves the key out. So it goes on time even if the node that set it has died.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use super::{
    ids::{ConnectionId, SessionId},
    json::{Json, TooLarge},
};
use crate::{
    directory::{Key, RoomId},
    time::Time,
};

const META_BYTES: usize = 1024;
/// A day.
const LONGEST_TTL_MS: f64 = 86_400_000.0;

/// Any JSON value but `null`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    value: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timed: Option<Arc<TimedKeys>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct TimedKeys {
    /// The connection that set them, and with which they go.
    connection: ConnectionId,
    until: BTreeMap<String, Time>,
}

/// For how many milliseconds a key of `meta` lasts: above zero, and at most a day.
#[derive(Clone, Copy, Debug)]
pub struct Ttl(Duration);

impl<'de> Deserialize<'de> for Ttl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            ms if ms > 0.0 && ms <= LONGEST_TTL_MS => Ok(Self(Duration::from_millis(ms.ceil() as u64))),
            _ => Err(de::Error::custom(format!("it must be above zero and at most {LONGEST_TTL_MS}"))),
        }
    }
}

/// Keys to merge into a session's `meta`. A `null` removes its key.
#[derive(Clone, Debug)]
pub struct MetaPatch {
    pub connection: ConnectionId,
    pub room: RoomId,
    pub entries: Map<String, Value>,
    /// Without it the keys last, even those that were timed.
    pub ttl: Option<Ttl>,
}

impl Meta {
    /// Returns `None` for JSON `null`.
    pub fn new(value: &Value) -> Result<Option<Self>, TooLarge> {
        let json = Json::within(META_BYTES, "meta", value)?;
        Ok((!value.is_null()).then_some(Self { value: json, timed: None }))
    }

    /// As `new`, with timed keys. A name in `ttls` that `value` lacks is ignored.
    pub fn with_ttls(
        value: &Value,
        ttls: BTreeMap<String, Ttl>,
        connection: ConnectionId,
        now: Time,
    ) -> Result<Option<Self>, TooLarge> {
        let until = ttls.into_iter().map(|(key, ttl)| (key, now + ttl.0));
        Self::timed(value, until.collect(), connection)
    }

    fn timed(
        value: &Value,
        mut until: BTreeMap<String, Time>,
        connection: ConnectionId,
    ) -> Result<Option<Self>, TooLarge> {
        until.retain(|key, _| value.get(key).is_some());
        let timed = (!until.is_empty()).then(|| Arc::new(TimedKeys { connection, until }));
        Ok(Self::new(value)?.map(|meta| Self { timed, ..meta }))
    }

    /// The same `meta`, whose timed keys go with another connection.
    pub(super) fn set_by(&self, connection: ConnectionId) -> Self {
        let timed = self.timed.as_ref().map(|timed| Arc::new(TimedKeys { connection, until: timed.until.clone() }));
        Self { value: self.value.clone(), timed }
    }

    /// The value without the keys that have gone. `open` is the session's connection, unless that has dropped.
    pub(super) fn shown(&self, open: Option<ConnectionId>, now: Time) -> Json {
        let Some(timed) = &self.timed else { return self.value.clone() };
        let has_gone = |until: &Time| *until <= now || Some(timed.connection) != open;
        if !timed.until.values().any(has_gone) {
            return self.value.clone();
        }
        let mut entries = self.value.entries();
        entries.retain(|key, _| !timed.until.get(key).is_some_and(has_gone));
        Json::new(&entries.into())
    }

    /// When the next key's time runs out.
    pub fn next_expiry(&self, now: Time) -> Option<Time> {
        self.timed.as_ref()?.until.values().copied().filter(|until| *until > now).min()
    }
}

impl MetaPatch {
    /// A `meta` that is not an object has no keys to keep, and is replaced.
    pub fn applied_to(&self, before: Option<&Meta>, now: Time) -> Result<Option<Meta>, TooLarge> {
        let mut entries = before.map(|meta| meta.shown(Some(self.connection), now).entries()).unwrap_or_default();
        let mut until = before.and_then(|meta| Some(meta.timed.as_ref()?.until.clone())).unwrap_or_default();
        for (key, value) in &self.entries {
            match value {
                Value::Null => entries.remove(key),
                _ => entries.insert(key.clone(), value.clone()),
            };
            match self.ttl {
                Some(ttl) => until.insert(key.clone(), now + ttl.0),
                None => until.remove(key),
            };
        }
        Meta::timed(&entries.into(), until, self.connection)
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
