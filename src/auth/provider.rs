//! Accepts an identity provider's tokens, and translates their claims into Rollcall's.

use std::{collections::BTreeMap, sync::Arc};

use jsonwebtoken::{Header, dangerous::insecure_decode_claims};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    claims::{Claims, items_of},
    error::Error,
    jwks::{KeySet, decode_with_any, validation_of},
};
use crate::settings;

/// Google's tokens may name it without the scheme.
const GOOGLE: [&str; 2] = ["https://accounts.google.com", "accounts.google.com"];

/// A token's claims under the provider's names. They stay unparsed, so that an id that is a long number keeps its digits.
pub type ForeignClaims = BTreeMap<String, Box<RawValue>>;

pub struct Provider {
    pub settings: settings::Provider,
    pub keys: KeySet,
}

impl Provider {
    pub fn new(settings: &settings::Provider) -> reqwest::Result<Self> {
        let keys = settings.jwks_url.clone().map_or_else(|| KeySet::of_issuer(&settings.issuer), KeySet::at)?;
        Ok(Self { settings: settings.clone(), keys })
    }

    /// The provider whose issuer and audience the token claims to have. Only its keys can then show that to be true.
    pub(super) fn of_token<'a>(all: &'a [Arc<Self>], token: &str) -> Result<&'a Self, Error> {
        let claims: ForeignClaims = insecure_decode_claims(token)?;
        let mut issuers = all.iter().filter(|provider| provider.has_issued(&claims)).peekable();
        if issuers.peek().is_none() {
            return Err(Error::Invalid("its `iss` is not exactly the `issuer` of any of auth.providers".into()));
        }
        let is_audience = |provider: &&Arc<Self>| {
            texts(&claims, &provider.settings.claims.audience).iter().any(|it| provider.settings.audience.contains(it))
        };
        Ok(issuers
            .find(is_audience)
            .ok_or_else(|| Error::Invalid("its `aud` is not its provider's `audience`".into()))?)
    }

    pub(super) fn has_issued(&self, claims: &ForeignClaims) -> bool {
        let (own, named) =
            (&*self.settings.issuer, claims.get("iss").and_then(|iss| serde_json::from_str::<String>(iss.get()).ok()));
        named.is_some_and(|named| named == own || [own, &named] == GOOGLE)
    }

    /// For a token that [`Self::of_token`] has chosen this provider for.
    pub(super) async fn verify(&self, token: &str, header: &Header) -> Result<Claims, Error> {
        self.translate(&self.signed_claims(token, header).await?)
    }

    pub(super) async fn signed_claims(&self, token: &str, header: &Header) -> Result<ForeignClaims, Error> {
        decode_with_any(token, &self.keys.keys_for(header).await?, &validation_of(header.alg))
    }

    /// A claim gives a role or a space only where the settings say so.
    pub(super) fn translate(&self, foreign: &ForeignClaims) -> Result<Claims, Error> {
        let settings::Provider { claims: names, roles, default_role, space, .. } = &self.settings;
        let groups = texts(foreign, &names.role);
        let matching = roles.iter().filter(|(_, listed)| listed.0.iter().any(|group| groups.contains(group)));
        let role =
            matching.map(|(role, _)| *role).max_by_key(|role| role.rank()).or(default_role.0).ok_or(Error::NoRole)?;

        let list = |name: &str| {
            find(foreign, name).iter().flat_map(|it| items_of(it)).map(RawValue::to_owned).collect::<Vec<_>>()
        };
        let first = |name: &str| list(name).into_iter().next();
        let required = |name: &str| first(name).ok_or_else(|| Error::Invalid(format!("it has no `{name}`")));
        let usable = |ours: &str, name: &str| Vec::from_iter(list(name).into_iter().filter(|it| is_usable(ours, it)));
        let mut departments = usable("department", &names.department).into_iter();
        let ours = BTreeMap::from([
            ("sub", Some(required(&names.user)?)),
            ("exp", Some(required("exp")?)),
            ("iat", first("iat")),
            ("space", names.space.as_deref().map(required).transpose()?),
            ("name", usable("name", &names.name).into_iter().next()),
            ("position", usable("position", &names.position).into_iter().next()),
            // Where `department` is a list, the first is the user's own, and a supervisor oversees them all.
            ("department", departments.next()),
            (
                "departments",
                to_raw_value(&Vec::from_iter(usable("department", &names.departments).into_iter().chain(departments)))
                    .ok(),
            ),
            ("rooms", to_raw_value(&usable("rooms", &names.rooms)).ok()),
        ]);
        let invalid = |error: serde_json::Error| Error::Invalid(error.to_string());
        let claims: Claims = serde_json::from_str(&serde_json::to_string(&ours).map_err(invalid)?).map_err(invalid)?;
        Ok(Claims { role: Some(role), space: claims.space.clone().or(space.clone()), ..claims })
    }
}

/// Whether `value` can be our claim `name`, or one of its items. A provider may mean something else by a claim that has the
/// same name, and that must not keep the user out.
fn is_usable(name: &str, value: &RawValue) -> bool {
    let value = if name == "rooms" { format!("[{value}]") } else { value.to_string() };
    serde_json::from_str::<Claims>(&format!(r#"{{"exp": 0, "{name}": {value}}}"#)).is_ok()
}

/// Finds a claim by its whole name, or else as a dotted path. A step of the path may itself have dots.
fn find(claims: &ForeignClaims, name: &str) -> Option<Box<RawValue>> {
    let below =
        |(dot, _): (usize, _)| find(&serde_json::from_str(claims.get(&name[..dot])?.get()).ok()?, &name[dot + 1..]);
    claims.get(name).cloned().or_else(|| name.match_indices('.').find_map(below)).filter(|value| value.get() != "null")
}

/// A claim's strings. A number or a boolean counts as its text.
pub(super) fn texts(claims: &ForeignClaims, name: &str) -> Vec<String> {
    let text = |item: &RawValue| serde_json::from_str(item.get()).unwrap_or_else(|_| item.get().to_owned());
    find(claims, name).iter().flat_map(|value| items_of(value)).map(text).collect()
}
