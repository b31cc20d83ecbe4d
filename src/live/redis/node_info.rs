//! What a node says about itself in its lease, so that others can tell whether they belong in the same cluster.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    settings::{Secret, Settings},
    time::Time,
};

/// The format of the keys, records and entries in Redis. It can read all that release 0.1 wrote.
///
/// It rises only for a change that an older node would misread. A release that adds a format must go on writing the
/// old one until every live lease lists the new one, and only then raise the number in the key `format`.
pub const FORMAT: u32 = 1;
/// Two different secrets have the same fingerprint once in 2^48.
const FINGERPRINT_BYTES: usize = 6;

/// Every later release reads this, so fields may be added, but none may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeInfo {
    /// The formats that the node can read.
    formats: Vec<u32>,
    /// On Redis's clock.
    pub(super) joined_at: Time,
    database: Option<i64>,
    /// For each setting that holds secrets, the fingerprint of each value.
    secrets: BTreeMap<String, Vec<String>>,
    /// Settings that should be the same on all nodes, but differ while they are being changed one node at a time.
    settings: BTreeMap<String, Value>,
}

/// A node of this release that has not yet said anything else, and so conflicts only with other releases.
impl Default for NodeInfo {
    fn default() -> Self {
        let (joined_at, database, secrets, settings) = Default::default();
        Self { formats: vec![FORMAT], joined_at, database, secrets, settings }
    }
}

impl NodeInfo {
    /// `database` is the random id that is stored in the node's database.
    pub fn new(all: &Settings, database: i64) -> Self {
        let auth = &all.auth;
        let secrets = [("auth.token_secret", &auth.token_secret), ("auth.api_key", &auth.api_key)]
            .map(|(name, values)| (name.into(), values.iter().map(|secret| fingerprint(name, secret)).collect()));
        let mut settings = BTreeMap::from([
            ("auth.issuer".into(), json!(auth.issuer)),
            ("auth.audience".into(), json!(auth.audience)),
        ]);
        if let Value::Object(presence) = json!(all.presence) {
            settings.extend(presence.into_iter().map(|(key, value)| (format!("presence.{key}"), value)));
        }
        Self { database: Some(database), secrets: secrets.into(), settings, ..Self::default() }
    }

    /// What keeps the two nodes from sharing a cluster, each worded to follow "the other node".
    pub(super) fn conflicts_with(&self, other: &Self) -> Vec<String> {
        let mut conflicts = Vec::new();
        if !other.formats.contains(&FORMAT) {
            conflicts.push("is a later release, which no longer reads this one's format".into());
        }
        if self.database.zip(other.database).is_some_and(|(ours, theirs)| ours != theirs) {
            conflicts.push("uses a different database (database.url)".into());
        }
        for (name, ours) in &self.secrets {
            // One value in common is enough, since a rotation goes from [old] through [new, old] to [new].
            if other.secrets.get(name).is_some_and(|theirs| !theirs.iter().any(|value| ours.contains(value))) {
                conflicts.push(format!("has a different {name}"));
            }
        }
        conflicts
    }

    /// Each setting that differs, with this node's value and then the other's.
    pub(super) fn differing_settings<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a String, &'a Value, &'a Value)> {
        let both = self.settings.iter().filter_map(|(name, ours)| Some((name, ours, other.settings.get(name)?)));
        both.filter(|(_, ours, theirs)| ours != theirs)
    }
}

/// The start of an HMAC with the secret as its key, which is of no use as a credential or a token's signature.
fn fingerprint(setting: &str, secret: &Secret) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.reveal().as_bytes());
    let tag = hmac::sign(&key, format!("fingerprint of {setting}").as_bytes());
    BASE64_URL_SAFE_NO_PAD.encode(&tag.as_ref()[..FINGERPRINT_BYTES])
}
