//! What a record holds about rooms, and which rooms a token grants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::directory::RoomId;

pub(super) const ROOMS_PER_SESSION: usize = 64;
/// This limits the size of a record, which is sent in full with every change.
pub(super) const ROOMS_PER_USER: usize = 256;

/// The rooms that a token grants: names, or prefixes that end in `*`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
}
