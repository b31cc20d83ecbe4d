//! Verifies API keys and JWTs, and signs tokens for the command line and the demo.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use serde_json::Value;
use subtle::ConstantTimeEq;

use super::{
    caller::{Caller, Credential},
    claims::Claims,
    error::Error,
    jwks::{KeySet, LEEWAY, decode_with_any, validation_of},
    provider::Provider,
};
use crate::{
    clock::Clock,
    directory::{Fact, Profile, Role, Space, SpaceId, is_blank},
    presence::Grants,
    settings::{self, Secret},
    time::{Time, WRONG_CLOCK},
};

pub struct Verifier {
    api_keys: Vec<Secret>,
    metrics_keys: Vec<Secret>,
    pub providers: Vec<Arc<Provider>>,
    secrets: Vec<DecodingKey>,
    key_set: Option<KeySet>,
    /// One for each accepted algorithm.
    validations: [Validation; 3],
}

impl Verifier {
    pub fn new(auth: &settings::Auth) -> anyhow::Result<Self> {
        LazyLock::force(&STARTED_AT);
        let validation = |algorithm| {
            let mut validation = validation_of(algorithm);
            validation.validate_aud = auth.audience.is_some();
            validation.iss = auth.issuer.clone().map(|issuer| [issuer].into());
            validation.aud = auth.audience.clone().map(|audience| [audience].into());
            let required = [auth.issuer.as_ref().and(Some("iss")), auth.audience.as_ref().and(Some("aud"))];
            validation.required_spec_claims = required.into_iter().flatten().map(String::from).collect();
            validation
        };
        let secrets = auth.token_secret.iter().map(|secret| DecodingKey::from_secret(secret.reveal().as_bytes()));
        Ok(Self {
            api_keys: auth.api_key.clone(),
            metrics_keys: auth.metrics_key.clone(),
            providers: auth.providers.iter().map(|it| Provider::new(it).map(Arc::new)).collect::<Result<_, _>>()?,
            secrets: secrets.collect::<Result<_, _>>()?,
            key_set: auth.jwks_url.clone().map(KeySet::at).transpose()?,
            validations: [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256].map(validation),
        })
    }

    pub fn is_metrics_key(&self, credential: &str) -> bool {
        is_among(credential, &self.metrics_keys)
    }

    /// Verifies a token or the API key, and returns the caller and the profile in the token's claims. `space` applies
    /// only to the API key, since a token names its own space.
    pub async fn verify(&self, credential: &str, space: Option<&SpaceId>) -> Result<(Caller, Profile), Error> {
        if is_among(credential, &self.api_keys) {
            return Ok((Caller::of_api_key(space.cloned().unwrap_or_default()), Profile::default()));
        }
        let claims = self.decode(credential).await?;
        let time = |seconds: f64| Time((seconds * 1000.0) as i64);
        let space = claims.space.unwrap_or_default();
        if is_blank(&space) {
            return Err(Error::Invalid("its `space` is blank".into()));
        }
        let role = claims.role.unwrap_or_default();
        let caller = Caller {
            space,
            user: Some(
                claims.sub.filter(|sub| !is_blank(sub)).ok_or_else(|| Error::Invalid("it has no `sub`".into()))?,
            ),
            credential: Credential::Token(claims.departments),
            role,
            grants: if role == Role::Admin { Grants::everything() } else { claims.rooms },
            issued_at: claims.iat.map(time),
            expires_at: time(claims.exp),
        };
        wait_until_issued(&caller).await?;
        if caller.refused_from() <= Clock::wall() {
            return Err(Error::Expired);
        }
        let issued = Some(caller.issued());
        let profile = Profile {
            name: claims.name.filter(|name| !is_blank(name)).map(|value| Fact { value, issued }),
            department: claims.department.map(|value| Fact { value, issued }),
            position: claims.position.map(|value| Fact { value, issued }),
            abilities: None,
        };
        Ok((caller, profile))
    }

    async fn decode(&self, token: &str) -> Result<Claims, Error> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| jsonwebtoken::errors::Error::from(ErrorKind::InvalidToken))?;
        if header.alg.family() != AlgorithmFamily::Hmac && !self.providers.is_empty() {
            match Provider::of_token(&self.providers, token) {
                Ok(provider) => return Box::pin(provider.verify(token, &header)).await,
                Err(error) if self.key_set.is_none() => return Err(error),
                Err(_) => {}
            }
        }
        let validation = self.validations.iter().find(|validation| validation.algorithms == [header.alg]);
        let validation = validation.ok_or_else(|| Error::Invalid("its `alg` is not HS256, RS256 or ES256".into()))?;
        let fetched;
        let keys = match &self.key_set {
            _ if header.alg == Algorithm::HS256 => &self.secrets,
            Some(key_set) => {
                fetched = Box::pin(key_set.keys_for(&header)).await?;
                &fetched
            }
            None => return Err(Error::Invalid("RS256 and ES256 need auth.providers or auth.jwks_url".into())),
        };
        decode_with_any(token, keys, validation)
    }
}

fn is_among(credential: &str, keys: &[Secret]) -> bool {
    keys.iter().any(|key| key.reveal().as_bytes().ct_eq(credential.as_bytes()).into())
}

/// A revocation refuses the tokens that are dated up to its own time, so a token that was accepted before its `iat`
/// would outlive one. A token from an issuer whose clock is slightly ahead therefore waits here, and any other is refused.
async fn wait_until_issued(caller: &Caller) -> Result<(), Error> {
    match caller.issued_at.unwrap_or_default().since(Clock::wall()) {
        Duration::ZERO => {}
        ahead if ahead <= LEEWAY => Box::pin(tokio::time::sleep(ahead)).await,
        _ => {
            return Err(Error::Invalid("its `iat` is in the future; give it in seconds, and check both clocks".into()));
        }
    }
    Ok(())
}

impl Caller {
    /// The wall-clock time from which the token is refused: its expiry, plus the leeway for another clock.
    pub fn refused_from(&self) -> Time {
        if self.key().is_some() { self.expires_at } else { self.expires_at + LEEWAY }
    }

    /// Refuses a user who is disabled or whose tokens were revoked, and a key that was.
    pub fn check_against(&self, space: &Space) -> Result<(), Error> {
        if self.key().is_some_and(|key| space.erasing || !space.keys.contains_key(&key.hash)) {
            return Err(Error::UnknownKey);
        }
        match self.user.as_ref().and_then(|user| space.barred_until(user)) {
            Some(Time::NEVER) => Err(Error::Disabled),
            Some(revoked_at) if self.issued_at <= Some(true_time_of(revoked_at)) => Err(Error::Revoked),
            _ => Ok(()),
        }
    }
}

static STARTED_AT: LazyLock<Time> = LazyLock::new(Clock::wall);

/// A revocation that a wrong clock dated in the future would refuse every new token until then. All that is known of
/// its true time is that it came before this process started.
fn true_time_of(revoked_at: Time) -> Time {
    if revoked_at > Clock::wall() + WRONG_CLOCK { *STARTED_AT } else { revoked_at }
}

/// Signs `claims` with the first token secret, adding the times, issuer and audience that this server expects.
pub fn sign(
    auth: &settings::Auth,
    mut claims: serde_json::Map<String, Value>,
    ttl: Duration,
) -> anyhow::Result<String> {
    let now = Clock::wall();
    let times = [("iat", now), ("exp", now + ttl)].map(|(name, time)| (name, Value::from(time.0 / 1000)));
    let names = [("iss", auth.issuer.clone().into()), ("aud", auth.audience.clone().into())];
    claims.extend(times.into_iter().chain(names).map(|(name, value)| (name.to_owned(), value)));
    claims.retain(|_, value| !value.is_null());
    let secret = auth.token_secret.first().ok_or_else(|| anyhow::anyhow!("auth.token_secret is not set"))?;
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.reveal().as_bytes())?)?)
}
