//! What a record holds about rooms, and which rooms a token grants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::directory::RoomId;

pub(super) const ROOMS_PER_SESSION: usize = 64;
/// Together with `META_BYTES`, this limits the size of a record, which is sent in full with every change.
pub(super) const ROOMS_PER_USER: usize = 256;
const META_BYTES: usize = 1024;

/// Data that a client attaches to its membership of a room: any JSON value, kept in serialised form.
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

/// The rooms that a token grants: names, or prefixes that end in `*`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Grants(Option<Arc<[RoomId]>>);

impl Grants {
    pub fn everything() -> Self {
        Self(Some(Arc::new([RoomId::stored("*")])))
    }

    pub fn allows(&self, room: &str) -> bool {
        self.0.iter().flat_map(|grants| grants.iter()).any(|grant| match grant.strip_suffix('*') {
            Some(prefix) => room.starts_with(prefix),
            None => room == &**grant,
        })
    }
}

/// One session's membership of one room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RoomMembership {
    pub room: RoomId,
    pub meta: Option<Meta>,
    /// Orders a user's memberships of the same room. The highest was set last, and its `meta` is the one that others
    /// see.
    #[serde(rename = "turn")]
    pub sequence: u64,
}
