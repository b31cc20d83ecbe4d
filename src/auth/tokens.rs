//! Verifies API keys and JWTs, and signs tokens for the command line and the demo.

use std::{sync::LazyLock, time::Duration};

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};
use subtle::ConstantTimeEq;

use super::{caller::Caller, error::Error, jwks::KeySet};
use crate::{
    clock::Clock,
    directory::{
        DepartmentId, Fact, PositionId, Profile, Role, Space, SpaceId, Text, UserId, is_blank, replace_lone_surrogates,
    },
    presence::Grants,
    settings,
    time::{Time, WRONG_CLOCK},
};

/// The allowance for clock skew between a token's issuer and this server.
const LEEWAY: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Claims {
    #[serde(default, deserialize_with = "id")]
    sub: Option<UserId>,
    exp: f64,
    iat: Option<f64>,
    #[serde(default, deserialize_with = "id")]
    space: Option<SpaceId>,
    #[serde(default, deserialize_with = "text")]
    name: Option<Text>,
    #[serde(default, deserialize_with = "id_or_blank")]
    department: Option<DepartmentId>,
    #[serde(default, deserialize_with = "id_or_blank")]
    position: Option<PositionId>,
    role: Option<Role>,
    #[serde(default)]
    rooms: Grants,
}

/// Reads a claim of free text. Ids are not cleaned like this, because that could make two users' ids equal.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Text>, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    serde_json::from_slice(&replace_lone_surrogates(raw.get().as_bytes())).map_err(de::Error::custom)
}

/// Reads an id claim, which may be a string or an integer of any size.
fn id_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    if raw.get().trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Some(raw.get().to_owned()));
    }
    serde_json::from_str(raw.get()).map_err(|_| de::Error::custom("an id is a string or an integer"))
}

fn id<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(from: D) -> Result<Option<T>, D::Error> {
    id_text(from)?.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

fn id_or_blank<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    id_text(from)?.filter(|text| !is_blank(text)).map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

pub struct Verifier {
    api_keys: Vec<settings::Secret>,
    secrets: Vec<DecodingKey>,
    key_set: Option<KeySet>,
    /// One for each accepted algorithm.
    validations: [Validation; 3],
}

impl Verifier {
    pub fn new(auth: &settings::Auth) -> anyhow::Result<Self> {
        LazyLock::force(&STARTED_AT);
        let validation = |algorithm| {
            let mut validation = Validation::new(algorithm);
            // The library compares whole seconds, so `verify` checks `exp` itself, to the millisecond.
            (validation.validate_exp, validation.validate_nbf, validation.leeway) = (false, true, LEEWAY.as_secs());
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
            secrets: secrets.collect::<Result<_, _>>()?,
            key_set: auth.jwks_url.clone().map(KeySet::new).transpose()?,
            validations: [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256].map(validation),
        })
    }

    /// Verifies a token or an API key, and returns the caller and the profile in the token's claims. `space` applies
    /// only to the API key, since a token names its own space.
    pub async fn verify(&self, credential: &str, space: Option<&SpaceId>) -> Result<(Caller, Profile), Error> {
        if self.api_keys.iter().any(|key| key.reveal().as_bytes().ct_eq(credential.as_bytes()).into()) {
            let (space, grants) = (space.cloned().unwrap_or_default(), Grants::everything());
            let caller =
                Caller { space, user: None, role: Role::Admin, grants, issued_at: None, expires_at: Time::NEVER };
            return Ok((caller, Profile::default()));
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
        };
        Ok((caller, profile))
    }

    async fn decode(&self, token: &str) -> Result<Claims, Error> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| jsonwebtoken::errors::Error::from(ErrorKind::InvalidToken))?;
        let validation = self.validations.iter().find(|validation| validation.algorithms == [header.alg]);
        let validation = validation.ok_or_else(|| Error::Invalid("its `alg` is not HS256, RS256 or ES256".into()))?;
        let fetched;
        let keys = match &self.key_set {
            _ if header.alg == Algorithm::HS256 => &self.secrets,
            Some(key_set) => {
                fetched = Box::pin(key_set.keys_for(&header)).await?;
                &fetched
            }
            None => return Err(Error::Invalid("RS256 and ES256 need auth.jwks_url".into())),
        };
        let mut decoded = keys.iter().map(|key| jsonwebtoken::decode(token, key, validation));
        let signed =
            decoded.find(|result| !result.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature));
        Ok(signed.unwrap_or_else(|| Err(ErrorKind::InvalidSignature.into()))?.claims)
    }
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
    /// The wall-clock time from which the token is refused: its expiry plus the leeway.
    pub fn refused_from(&self) -> Time {
        self.expires_at + LEEWAY
    }

    /// Refuses a user who is disabled, or whose tokens were revoked.
    pub fn check_against(&self, space: &Space) -> Result<(), Error> {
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
