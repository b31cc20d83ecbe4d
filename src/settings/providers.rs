//! The `[[auth.providers]]` entries of the settings. `docs/identity.md` explains them.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use url::Url;

use super::values::{Address, Secret, one_or_many};
use crate::directory::{Role, SpaceId, is_blank};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub issuer: String,
    #[serde(deserialize_with = "one_or_many")]
    pub audience: Vec<String>,
    pub jwks_url: Option<Address>,
    pub space: Option<SpaceId>,
    #[serde(default)]
    pub default_role: DefaultRole,
    #[serde(default)]
    pub claims: ClaimNames,
    /// The values of the claim `claims.role` that give each role.
    #[serde(default)]
    pub roles: HashMap<Role, Groups>,
    pub login: Option<Login>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Groups(#[serde(deserialize_with = "one_or_many")] pub Vec<String>);

/// `None` refuses the user.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DefaultRole(pub Option<Role>);

impl Default for DefaultRole {
    fn default() -> Self {
        Self(Some(Role::Member))
    }
}

impl TryFrom<String> for DefaultRole {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let role = (word != "none").then(|| serde_plain::from_str(&word)).transpose();
        role.map(Self).map_err(|error| format!("{error}, or `none`"))
    }
}

impl From<DefaultRole> for String {
    fn from(DefaultRole(role): DefaultRole) -> Self {
        role.and_then(|role| serde_plain::to_string(&role).ok()).unwrap_or("none".into())
    }
}

/// Where the provider's tokens have each of our claims.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClaimNames {
    pub user: String,
    pub name: String,
    pub role: String,
    pub department: String,
    pub departments: String,
    pub position: String,
    pub rooms: String,
    pub audience: String,
    /// Only if this is set can a token choose its space.
    pub space: Option<String>,
}

impl Default for ClaimNames {
    fn default() -> Self {
        Self {
            user: "sub".into(),
            name: "name".into(),
            role: "role".into(),
            department: "department".into(),
            departments: "departments".into(),
            position: "position".into(),
            rooms: "rooms".into(),
            audience: "aud".into(),
            space: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<Secret>,
    pub label: Option<String>,
    /// Besides `openid`.
    #[serde(default = "usual_scopes", deserialize_with = "one_or_many")]
    pub scopes: Vec<String>,
    #[serde(default = "a_working_day", with = "crate::time::duration")]
    pub lasts: Duration,
}

fn usual_scopes() -> Vec<String> {
    vec!["profile".into(), "email".into()]
}

fn a_working_day() -> Duration {
    Duration::from_secs(12 * 3600)
}

impl Provider {
    pub(super) fn check(all: &[Self]) -> Result<(), String> {
        for (index, provider) in all.iter().enumerate() {
            let Self { issuer, audience, jwks_url, space, claims, roles, login, .. } = provider;
            let is_url = Url::parse(issuer).is_ok_and(|url| {
                matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none()
            });
            let shares_tokens =
                |other: &Self| other.issuer == *issuer && other.audience.iter().any(|it| audience.contains(it));
            let faults = [
                (is_blank(issuer), "issuer must not be empty"),
                (
                    !is_url && (jwks_url.is_none() || login.is_some()),
                    "issuer must be a URL that starts with https://, as the tokens' `iss` has it",
                ),
                (issuer.contains("/.well-known/"), "issuer must be the tokens' `iss`, without /.well-known/..."),
                (
                    audience.is_empty() || audience.iter().any(|audience| is_blank(audience)),
                    "audience must not be empty; without it, a token for any other app would be accepted",
                ),
                (
                    all[..index].iter().any(shares_tokens),
                    "audience is also that of an earlier provider with this issuer",
                ),
                (
                    Address::any_lacks_scheme(jwks_url, &["http", "https"]),
                    "jwks_url must start with https:// or http://",
                ),
                (space.is_some() && claims.space.is_some(), "space cannot be set together with claims.space"),
                (space.as_deref().is_some_and(is_blank), "space must not be blank"),
                (
                    roles.values().flat_map(|groups| &groups.0).any(|group| is_blank(group)),
                    "roles must list no blank value",
                ),
                (login.as_ref().is_some_and(|login| is_blank(&login.client_id)), "login.client_id must not be empty"),
                (login.as_ref().is_some_and(|login| login.lasts.as_secs() < 60), "login.lasts must be at least 1m"),
            ];
            if let Some((_, fault)) = faults.into_iter().find(|(faulty, _)| *faulty) {
                return Err(format!("auth.providers[{index}].{fault}"));
            }
        }
        Ok(())
    }
}
