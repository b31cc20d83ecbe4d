//! Fetches and caches the identity provider's public keys (its JWKS), which verify RS256 and ES256 tokens.

use std::time::Duration;

use jsonwebtoken::{
    DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};

use super::error::Error;
use crate::settings::Address;

/// How long the cache is used before it is refreshed, and so how long a key that the provider has withdrawn may still
/// work.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// The minimum time between fetches, so that tokens with unknown key ids cannot flood the provider with requests.
const REFETCH_AFTER: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
const SET_BYTES: usize = 1 << 20;

pub struct KeySet {
    url: Address,
    client: reqwest::Client,
    fetched: RwLock<Option<Fetched>>,
    /// When the next fetch is allowed. The lock is held during a fetch, so concurrent callers wait for it and use its
    /// result.
    next_fetch: Mutex<Instant>,
}

struct Fetched {
    at: Instant,
    keys: Vec<(Option<String>, DecodingKey)>,
}

impl KeySet {
    pub fn new(url: Address) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().timeout(FETCH_TIMEOUT).build()?;
        Ok(Self { url, client, fetched: RwLock::new(None), next_fetch: Mutex::new(Instant::now()) })
    }

    /// The keys that could have signed a token with this header. If the provider cannot be reached, the cached keys are
    /// used however old they are.
    pub async fn keys_for(&self, header: &Header) -> Result<Vec<DecodingKey>, Error> {
        if !self.is_fresh_for(header) {
            let mut next_fetch = self.next_fetch.lock().await;
            if !self.is_fresh_for(header) && *next_fetch <= Instant::now() {
                let first = match self.fetch().await {
                    Ok(keys) => self.fetched.write().replace(Fetched { at: Instant::now(), keys }).is_none(),
                    Err(error) => {
                        tracing::warn!(url = %self.url, "cannot fetch the key set: {error:#}");
                        false
                    }
                };
                *next_fetch = Instant::now() + if first { Duration::ZERO } else { REFETCH_AFTER };
            }
        }
        match self.fetched.read().as_ref().map(|fetched| fetched.matching(header)) {
            None => Err(Error::KeysAway),
            Some(keys) if keys.is_empty() => Err(Error::Invalid("its `kid` is not in the key set".into())),
            Some(keys) => Ok(keys),
        }
    }

    fn is_fresh_for(&self, header: &Header) -> bool {
        let fetched = self.fetched.read();
        fetched.as_ref().is_some_and(|fetched| fetched.at.elapsed() < FRESH_FOR && !fetched.matching(header).is_empty())
    }

    async fn fetch(&self) -> anyhow::Result<Vec<(Option<String>, DecodingKey)>> {
        #[derive(Deserialize)]
        struct Set {
            keys: Vec<serde_json::Value>,
        }
        let response = self.client.get(self.url.reveal()).send().await.and_then(reqwest::Response::error_for_status);
        let mut response = response.map_err(reqwest::Error::without_url)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend_from_slice(&chunk);
            anyhow::ensure!(body.len() <= SET_BYTES, "it is larger than {SET_BYTES} bytes");
        }
        // Skip keys of unsupported types and keys meant for encryption, which providers publish in the same set.
        let keys = serde_json::from_slice::<Set>(&body)?.keys.into_iter().filter_map(|key| Jwk::deserialize(key).ok());
        let signing = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        Ok(signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))).collect())
    }
}

impl Fetched {
    fn matching(&self, header: &Header) -> Vec<DecodingKey> {
        let named = self.keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        named.map(|(_, key)| key).filter(|key| key.family() == header.alg.family()).cloned().collect()
    }
}
