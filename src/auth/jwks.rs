//! Fetches and caches an identity provider's public keys (its JWKS), and checks signatures with them.

use std::time::Duration;

use anyhow::ensure;
use jsonwebtoken::{
    Algorithm, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{sync::Mutex, time::Instant};

use super::{error::Error, fetch};
use crate::settings::Address;

/// The allowance for clock skew between a token's issuer and this server.
pub const LEEWAY: Duration = Duration::from_secs(5);
/// How long the cache is used before it is refreshed, and so how long a key that the provider has withdrawn may still
/// work.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// The minimum time between fetches, so that tokens with unknown key ids cannot flood the provider with requests.
const REFETCH_AFTER: Duration = Duration::from_secs(5);

enum Source {
    Url(Address),
    /// The set's address is found by OpenID discovery.
    Issuer(String),
}

pub struct KeySet {
    source: Source,
    client: reqwest::Client,
    fetched: RwLock<Option<Fetched>>,
    /// When the next fetch is allowed. The lock is held during a fetch, so callers who lack their key wait for it and use
    /// its result.
    next_fetch: Mutex<Instant>,
}

struct Fetched {
    at: Instant,
    keys: Vec<(Option<String>, DecodingKey)>,
}

impl KeySet {
    pub fn at(url: Address) -> reqwest::Result<Self> {
        Self::new(Source::Url(url))
    }

    pub fn of_issuer(issuer: &str) -> reqwest::Result<Self> {
        Self::new(Source::Issuer(issuer.into()))
    }

    fn new(source: Source) -> reqwest::Result<Self> {
        Ok(Self {
            source,
            client: fetch::client()?,
            fetched: RwLock::new(None),
            next_fetch: Mutex::new(Instant::now()),
        })
    }

    /// The keys that could have signed a token with this header. If the provider cannot be reached, the cached keys are
    /// used however old they are.
    pub async fn keys_for(&self, header: &Header) -> Result<Vec<DecodingKey>, Error> {
        let turn = match self.age_of_key_for(header) {
            Some(age) if age < FRESH_FOR => None,
            // One caller refreshes the set. The others need not wait for a provider that may be down.
            Some(_) => self.next_fetch.try_lock().ok(),
            None => Some(self.next_fetch.lock().await),
        };
        if let Some(mut next_fetch) = turn
            && *next_fetch <= Instant::now()
            && self.age_of_key_for(header).is_none_or(|age| age >= FRESH_FOR)
        {
            // Also before the fetch, since a caller who hangs up ends it.
            *next_fetch = Instant::now() + REFETCH_AFTER;
            let first = match self.fetch().await {
                Ok(keys) => self.fetched.write().replace(Fetched { at: Instant::now(), keys }).is_none(),
                Err(error) => {
                    tracing::warn!(url = self.name(), "cannot fetch the key set: {error:#}");
                    false
                }
            };
            *next_fetch = Instant::now() + if first { Duration::ZERO } else { REFETCH_AFTER };
        }
        match self.fetched.read().as_ref().map(|fetched| fetched.matching(header)) {
            None => Err(Error::KeysAway),
            Some(keys) if keys.is_empty() => Err(Error::Invalid("its `kid` is not in the key set".into())),
            Some(keys) => Ok(keys),
        }
    }

    /// Fetches the set, and returns how many keys it has.
    pub async fn check(&self) -> anyhow::Result<usize> {
        Ok(self.fetch().await?.len())
    }

    fn name(&self) -> String {
        match &self.source {
            Source::Url(url) => url.to_string(),
            Source::Issuer(issuer) => issuer.clone(),
        }
    }

    fn age_of_key_for(&self, header: &Header) -> Option<Duration> {
        self.fetched.read().as_ref().filter(|fetched| !fetched.matching(header).is_empty()).map(|it| it.at.elapsed())
    }

    async fn url(&self) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct Discovered {
            issuer: String,
            jwks_uri: String,
        }
        let expected = match &self.source {
            Source::Url(url) => return Ok(url.reveal().into()),
            Source::Issuer(issuer) => issuer,
        };
        let document = format!("{}/.well-known/openid-configuration", expected.trim_end_matches('/'));
        let Discovered { issuer, jwks_uri } = fetch::json(self.client.get(document)).await?;
        ensure!(issuer == *expected, "the provider calls itself {issuer:?}; set `issuer` to exactly that");
        Ok(jwks_uri)
    }

    async fn fetch(&self) -> anyhow::Result<Vec<(Option<String>, DecodingKey)>> {
        #[derive(Deserialize)]
        struct Set {
            keys: Vec<serde_json::Value>,
        }
        let Set { keys } = fetch::json(self.client.get(self.url().await?)).await?;
        // Skip keys of unsupported types and keys meant for encryption, which providers publish in the same set.
        let keys = keys.into_iter().filter_map(|key| Jwk::deserialize(key).ok());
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

/// Checks only the signature and `nbf`. The library compares whole seconds, so `exp` is left to its caller.
pub fn validation_of(algorithm: Algorithm) -> Validation {
    let mut validation = Validation::new(algorithm);
    (validation.validate_exp, validation.validate_nbf, validation.leeway) = (false, true, LEEWAY.as_secs());
    validation.validate_aud = false;
    validation.required_spec_claims.clear();
    validation
}

pub fn decode_with_any<T: DeserializeOwned>(
    token: &str,
    keys: &[DecodingKey],
    validation: &Validation,
) -> Result<T, Error> {
    let mut decoded = keys.iter().map(|key| jsonwebtoken::decode(token, key, validation));
    let signed =
        decoded.find(|result| !result.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature));
    Ok(signed.unwrap_or_else(|| Err(ErrorKind::InvalidSignature.into()))?.claims)
}
