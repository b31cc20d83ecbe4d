//! The keys that admins make for integrations. Each belongs to one space, and may do what its scopes allow.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rand::distr::{Alphanumeric, SampleString};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{KeyId, SpaceId, Text};
use crate::time::Time;

/// A key is this prefix, its secret, `_` and its space. So a node knows where to look for it, and a scanner for leaked
/// secrets can recognise it.
const PREFIX: &str = "rck_";
const SECRET_LETTERS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum KeyScope {
    #[serde(rename = "presence:read")]
    ReadPresence,
    #[serde(rename = "presence:write")]
    WritePresence,
    #[serde(rename = "assignments")]
    Assignments,
    #[serde(rename = "history:read")]
    ReadHistory,
    #[serde(rename = "directory:write")]
    WriteDirectory,
}

#[derive(Clone, Debug)]
pub struct ScopedKey {
    pub id: KeyId,
    pub hash: String,
    pub name: Text,
    pub scopes: BTreeSet<KeyScope>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub last_used_at: Option<Time>,
}

impl ScopedKey {
    pub fn generate(space: &SpaceId) -> String {
        let secret = Alphanumeric.sample_string(&mut rand::rng(), SECRET_LETTERS);
        format!("{PREFIX}{secret}_{}", BASE64_URL_SAFE_NO_PAD.encode(space.as_bytes()))
    }

    /// `None` unless the credential has the form of a key.
    pub fn space_of(credential: &str) -> Option<SpaceId> {
        let (_, space) = credential.strip_prefix(PREFIX)?.split_once('_')?;
        String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(space).ok()?).ok()?.parse().ok()
    }

    /// A key is long and random, so a fast hash without salt is enough.
    pub fn hash_of(credential: &str) -> String {
        digest(&SHA256, credential.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
