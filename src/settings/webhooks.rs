//! The `[[webhooks]]` entries of the settings.

use std::{collections::HashSet, time::Duration};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::values::{Address, Secret, one_or_many};
use crate::{directory::SpaceId, history::fingerprint, presence::EventType};

const SHORTEST_KEY_BYTES: usize = 16;
const NAME_BYTES: usize = 100;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    name: Option<String>,
    #[serde(serialize_with = "Address::serialize_without_path")]
    pub url: Address,
    #[serde(deserialize_with = "one_or_many")]
    secret: Vec<Secret>,
    #[serde(default)]
    pub events: Vec<EventType>,
    #[serde(default)]
    pub spaces: Vec<SpaceId>,
    #[serde(default = "seconds::<20>", with = "crate::time::duration")]
    pub timeout: Duration,
    #[serde(default = "seconds::<86_400>", with = "crate::time::duration")]
    pub retry_for: Duration,
}

fn seconds<const N: u64>() -> Duration {
    Duration::from_secs(N)
}

impl Webhook {
    /// The name under which the webhook's position in the event feed is stored, also used in logs and metrics. The
    /// default is the URL's host and a hash of the URL, because the path may be a secret.
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| {
            format!("{:.64}-{:.8}", self.host().unwrap_or_default(), fingerprint(&self.url.reveal()))
        })
    }

    /// Whether a space's schedule that names this name or URL may send to this webhook.
    pub fn is_named(&self, name_or_url: &str, space: &SpaceId) -> bool {
        (self.name() == name_or_url || self.url.reveal() == name_or_url)
            && (self.spaces.is_empty() || self.spaces.contains(space))
    }

    fn host(&self) -> Option<String> {
        let url = Url::parse(self.url.reveal()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(url.host_str()?.replace(|letter| !is_plain(letter), ""))
    }

    /// The signing keys, decoded from their `whsec_<base64>` form.
    pub fn keys(&self) -> impl Iterator<Item = Vec<u8>> {
        let texts = self.secret.iter().map(|secret| secret.reveal().trim_start_matches("whsec_"));
        texts.map(|text| BASE64.decode(text).unwrap_or_default())
    }

    pub(super) fn check(all: &[Self]) -> Result<(), &'static str> {
        let mut names = HashSet::new();
        let faults = all.iter().flat_map(|webhook| {
            let name = webhook.name();
            [
                (webhook.host().is_none(), "webhooks.url must be a URL that starts with https:// or http://"),
                (
                    webhook.keys().map(|key| key.len()).min().unwrap_or(0) < SHORTEST_KEY_BYTES,
                    "webhooks.secret must be whsec_ and at least 16 bytes in base64, as `openssl rand -base64 32` prints",
                ),
                (
                    !(1..=NAME_BYTES).contains(&name.len()) || !name.chars().all(is_plain),
                    "webhooks.name must be 1 to 100 ASCII letters, digits, dots, dashes or underscores",
                ),
                (!names.insert(name), "webhooks that share a url each need a name, and no two the same"),
                (webhook.timeout.is_zero(), "webhooks.timeout must be above zero"),
            ]
        });
        faults.into_iter().find(|(faulty, _)| *faulty).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "._-".contains(letter)
}
