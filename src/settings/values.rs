//! Types and parsers for individual settings, such as secrets and URLs.

use std::{fmt, path::Path};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeAs, OneOrMany, Same};
use tracing_subscriber::filter::{LevelFilter, Targets};
use url::Url;

use super::error::Error;

const MASK: &str = "********";

/// Text that is never printed.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub(super) String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}

/// A URL whose password, query string and fragment are masked when it is printed. Each may contain a secret.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Address(Secret);

impl Address {
    pub fn reveal(&self) -> &str {
        self.0.reveal()
    }

    pub(super) fn any_lacks_scheme<'a>(addresses: impl IntoIterator<Item = &'a Self>, schemes: &[&str]) -> bool {
        addresses.into_iter().any(|url| url.reveal().split_once(':').is_none_or(|(found, _)| !schemes.contains(&found)))
    }

    /// Whether one of these URLs of servers has a password with an unescaped `/`, `?` or `#`. A driver would take the
    /// user for the host, and might log the rest of the password as a database or an option. Only an option's value, as
    /// in `?user=ada@example`, has a reason to hold an `@`.
    pub(super) fn any_has_unescaped_password<'a>(addresses: impl IntoIterator<Item = &'a Self>) -> bool {
        addresses.into_iter().filter(|url| !url.is_file()).any(|url| {
            let (before_fragment, fragment) = url.after_host().split_once('#').unwrap_or((url.after_host(), ""));
            let (path, query) = before_fragment.split_once('?').unwrap_or((before_fragment, ""));
            let names = query.split('&').filter_map(|option| option.split('=').next());
            names.chain([path, fragment]).any(|part| part.contains('@'))
        })
    }

    fn is_file(&self) -> bool {
        ["sqlite:", "redis+unix:"].iter().any(|scheme| self.reveal().starts_with(scheme))
    }

    /// What a URL parser takes for the path, the query and the fragment.
    fn after_host(&self) -> &str {
        let Some((_, rest)) = self.reveal().split_once("://") else { return self.reveal() };
        rest.find(['/', '\\', '?', '#']).map_or("", |end| &rest[end..])
    }

    /// `None` if the password cannot be told from the rest.
    fn masked(&self) -> Option<Url> {
        let mut url = Url::parse(self.reveal()).ok().filter(|_| self.is_file() || !self.after_host().contains('@'))?;
        if url.password().is_some() {
            _ = url.set_password(Some(MASK));
        } else if !url.username().is_empty() && !matches!(url.scheme(), "postgres" | "postgresql" | "mysql") {
            // Outside SQL, a user without a password is usually a token.
            _ = url.set_username(MASK);
        }
        url.set_query(url.query().and(Some(MASK)));
        url.set_fragment(url.fragment().and(Some(MASK)));
        Some(url)
    }

    /// Serialises a URL whose path may be a secret too, as a webhook's often is.
    pub(super) fn serialize_without_path<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(mut url) = self.masked() else { return serializer.serialize_str(MASK) };
        if url.path().len() > 1 {
            url.set_path(MASK);
        }
        serializer.serialize_str(url.as_str())
    }
}

impl From<String> for Address {
    fn from(url: String) -> Self {
        Self(Secret(url))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.masked().as_ref().map_or(MASK, Url::as_str))
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    OneOrMany::<Same>::deserialize_as(deserializer)
}

pub mod zone {
    use jiff::tz::TimeZone;

    use super::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(zone: &TimeZone, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(zone.iana_name().unwrap_or("UTC"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TimeZone, D::Error> {
        crate::time::Calendar::deserialize(deserializer).map(|calendar| calendar.0)
    }
}

/// Whether `filter` is a valid log filter. A bare word must be a level: `tracing` would accept a typo such as `inof` as
/// a target name, and then log nothing.
pub fn is_log_filter(filter: &str) -> bool {
    filter.parse::<Targets>().is_ok()
        && filter.split(',').all(|part| part.contains('=') || part.parse::<LevelFilter>().is_ok())
}

/// Parses TOML. A syntax error gives the line number but not the line's text, which may contain a secret.
pub fn check_syntax(path: &Path, text: &str) -> Result<toml::Table, Error> {
    text.parse().map_err(|error: toml::de::Error| {
        let line =
            text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count() + 1;
        Error::Invalid(format!("{}, line {line}: {}", path.display(), error.message()))
    })
}
