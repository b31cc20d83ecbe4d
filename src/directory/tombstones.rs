//! What is remembered of erased users and spaces: a hash of their ids, a version and a time.

use std::{collections::HashMap, sync::Arc};

use ring::digest::{SHA256, digest};

use super::ids::{SpaceId, UserId};
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tombstone {
    /// Records that began at or before this version are erased, whatever version they have reached since.
    pub version: u64,
    /// Tokens without a later `iat` are refused.
    pub erased_at: Time,
}

/// Tombstones by their [`key_hash`].
#[derive(Clone, Debug, Default)]
pub struct Tombstones(Arc<HashMap<String, Tombstone>>);

/// Names an erased user, or with `None` an erased space. Ids hold no NUL, so no two keys give the same text.
pub fn key_hash(space: &SpaceId, user: Option<&UserId>) -> String {
    let hash = digest(&SHA256, format!("{space}\0{}", user.map_or("", |user| user)).as_bytes());
    format!("{:032x}", u128::from_be_bytes(*hash.as_ref().first_chunk().expect("SHA-256 has 32 bytes")))
}

impl Tombstones {
    /// The latest erasure of this user or of their whole space.
    pub fn of(&self, space: &SpaceId, user: &UserId) -> Option<Tombstone> {
        if self.0.is_empty() {
            return None;
        }
        let found = [None, Some(user)].into_iter().filter_map(|user| self.0.get(&key_hash(space, user)));
        found.copied().max_by_key(|tombstone| tombstone.version)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<(String, Tombstone)> for Tombstones {
    fn from_iter<I: IntoIterator<Item = (String, Tombstone)>>(tombstones: I) -> Self {
        Self(Arc::new(tombstones.into_iter().collect()))
    }
}
