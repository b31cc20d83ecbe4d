//! Settings: `config/default.toml`, overridden by the operator's file and then by the environment.
//!
//! The defaults, and what each key means, stand only in that file.

mod clickhouse;
mod secrets;
#[cfg(test)]
mod tests;
mod values;
mod visitors;
mod webhooks;

use std::{
    net::SocketAddr,
    num::{NonZeroU16, NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
    time::Duration,
};

use bytesize::ByteSize;
use clickhouse::ClickHouse;
use config::{Config, File, FileFormat};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
pub use values::{Address, Network, Secret};
use values::{one_or_many, zone};
pub use visitors::{Addresses, Visitors};
pub use webhooks::Webhook;

use crate::{history::Keep, origin::Origin, presence::Timings};

const DEFAULTS: &str = include_str!("../../config/default.toml");
/// The keys whose values are split at commas in the environment.
const LISTS: &[&str] =
    &["server.trusted_proxies", "server.allowed_origins", "auth.token_secret", "auth.api_key", "redis.url"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("bad settings: {0}")]
    Invalid(String),
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
}

impl From<config::ConfigError> for Error {
    fn from(error: config::ConfigError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// Serialising it masks the secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub server: Server,
    pub auth: Auth,
    pub database: Database,
    pub redis: Redis,
    pub presence: Presence,
    pub visitors: Visitors,
    pub limits: Limits,
    pub retention: Retention,
    pub clickhouse: ClickHouse,
    pub log: Log,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    pub workers: Option<NonZeroUsize>,
    #[serde(deserialize_with = "one_or_many")]
    pub trusted_proxies: Vec<Network>,
    #[serde(deserialize_with = "one_or_many")]
    pub allowed_origins: Vec<Origin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    #[serde(deserialize_with = "one_or_many")]
    pub token_secret: Vec<Secret>,
    #[serde(deserialize_with = "one_or_many")]
    pub api_key: Vec<Secret>,
    pub jwks_url: Option<Address>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub url: Option<Address>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redis {
    #[serde(deserialize_with = "one_or_many")]
    pub url: Vec<Address>,
    pub mode: RedisMode,
    pub master: Option<String>,
    pub sentinel_password: Option<Secret>,
    pub prefix: String,
    pub shards: NonZeroU16,
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RedisMode {
    Standalone,
    Sentinel,
    Cluster,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Presence {
    #[serde(with = "zone")]
    pub timezone: TimeZone,
    #[serde(with = "humantime_serde")]
    pub heartbeat: Duration,
    #[serde(with = "humantime_serde")]
    pub doubt_after: Duration,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub http_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_after: Duration,
    #[serde(with = "humantime_serde")]
    pub unattended_after: Duration,
    #[serde(with = "humantime_serde")]
    pub overlong_after: Duration,
    #[serde(with = "humantime_serde")]
    pub restart_window: Duration,
    #[serde(with = "humantime_serde")]
    pub recent_window: Duration,
    #[serde(with = "humantime_serde")]
    pub status_reset_after: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub frame: ByteSize,
    pub unsent: ByteSize,
    #[serde(with = "humantime_serde")]
    pub hello_timeout: Duration,
    pub sessions_per_user: NonZeroUsize,
    pub frames_per_second: NonZeroU32,
    pub connections: NonZeroU32,
    pub backlog: ByteSize,
    pub import: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    #[serde(default, with = "humantime_serde")]
    pub sessions: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    pub spans: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    pub days: Option<Duration>,
    pub archive: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub events: Duration,
}

impl Retention {
    /// Sessions are shown with their spans' totals, and spans would bring days back, so neither outlives the next.
    pub fn keep(&self) -> Option<Keep> {
        let spans = self.spans.into_iter().chain(self.days).min();
        Some(Keep { sessions: self.sessions.into_iter().chain(spans).min()?, spans, days: self.days })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub level: String,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

impl Settings {
    /// Variables without `__` are not settings: Kubernetes, for one, sets `ROLLCALL_PORT` by itself.
    pub fn load(file: Option<&Path>, environment: impl IntoIterator<Item = (String, String)>) -> Result<Self, Error> {
        let mut sources = Config::builder().add_source(File::from_str(DEFAULTS, FileFormat::Toml));
        if let Some(path) = file {
            let text = std::fs::read_to_string(path).map_err(|cause| Error::File { path: path.into(), cause })?;
            values::check_syntax(path, &text)?;
            sources = sources.add_source(File::from_str(&text, FileFormat::Toml));
        }
        for (name, value) in environment {
            let Some(key) = name.strip_prefix("ROLLCALL_").filter(|key| key.contains("__")) else { continue };
            let key = key.to_lowercase().replace("__", ".");
            sources = if LISTS.contains(&key.as_str()) {
                let items = value.split(',').map(str::trim).filter(|item| !item.is_empty());
                sources.set_override(key, items.collect::<Vec<_>>())?
            } else {
                sources.set_override(key, value)?
            };
        }
        let settings: Self = sources.build()?.try_deserialize()?;
        settings.check().map_err(|fault| Error::Invalid(fault.into()))?;
        Ok(settings)
    }

    fn check(&self) -> Result<(), &'static str> {
        let Self { presence, auth, database, redis, limits, log, .. } = self;
        Webhook::check(&self.webhooks)?;
        self.clickhouse.check()?;
        let short = |secrets: &[Secret]| secrets.iter().any(|secret| secret.reveal().chars().count() < 32);
        let faults = [
            (presence.heartbeat < Duration::from_millis(1), "presence.heartbeat must be at least 1ms"),
            (presence.timeout <= presence.heartbeat, "presence.timeout must exceed presence.heartbeat"),
            (presence.http_timeout <= presence.heartbeat, "presence.http_timeout must exceed presence.heartbeat"),
            (presence.unattended_after < presence.idle_after, "presence.unattended_after is below presence.idle_after"),
            (self.visitors.heartbeat < Duration::from_millis(1), "visitors.heartbeat must be at least 1ms"),
            (self.visitors.timeout <= self.visitors.heartbeat, "visitors.timeout must exceed visitors.heartbeat"),
            (
                self.visitors.unattended_after < self.visitors.idle_after,
                "visitors.unattended_after is below visitors.idle_after",
            ),
            (short(&auth.token_secret), "auth.token_secret must have at least 32 characters"),
            (short(&auth.api_key), "auth.api_key must have at least 32 characters"),
            (
                Address::any_lacks_scheme(&auth.jwks_url, &["http", "https"]),
                "auth.jwks_url must start with https:// or http://",
            ),
            (
                Address::any_lacks_scheme(&database.url, &["sqlite", "postgres", "postgresql", "mysql"]),
                "database.url must start with sqlite:, postgres:// or mysql://",
            ),
            (
                Address::any_lacks_scheme(&redis.url, &["redis", "rediss", "redis+unix"]),
                "redis.url must start with redis:// or rediss://",
            ),
            (
                redis.url.len() > 1 && redis.mode == RedisMode::Standalone,
                "several redis.url need redis.mode sentinel or cluster",
            ),
            (
                redis.prefix.is_empty() || redis.prefix.contains(['{', '}']),
                "redis.prefix must not be empty or hold braces",
            ),
            (self.retention.events < Duration::from_secs(1), "retention.events must be at least 1s"),
            (redis.shards.get() > 256, "redis.shards must be at most 256"),
            (redis.lease < Duration::from_millis(10), "redis.lease must be at least 10ms"),
            (limits.frame.0 == 0 || limits.unsent.0 == 0, "limits.frame and limits.unsent must be above zero"),
            (!values::is_log_filter(&log.level), "log.level must be a level such as info, or target=level directives"),
        ];
        faults.into_iter().find(|(faulty, _)| *faulty).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// Creates the data folder if the database is to be there.
    pub fn database_url(&self) -> Result<String, Error> {
        if let Some(url) = &self.database.url {
            return Ok(url.reveal().to_owned());
        }
        let file = self.data_file("rollcall.db")?;
        Ok(format!("sqlite:{}", file.to_string_lossy().replace('%', "%25").replace('?', "%3F").replace('#', "%23")))
    }

    /// The path of a file in the data folder, which is created if need be.
    pub fn data_file(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = &self.server.data_dir;
        std::fs::create_dir_all(folder).map_err(|cause| Error::File { path: folder.clone(), cause })?;
        Ok(folder.join(name))
    }

    pub fn timings(&self) -> Timings {
        let presence = &self.presence;
        Timings {
            doubt_after: presence.doubt_after,
            http_timeout: presence.http_timeout,
            grace: presence.grace,
            idle_after: presence.idle_after,
            unattended_after: presence.unattended_after,
            overlong_after: presence.overlong_after,
            restart_window: presence.restart_window,
            recent_window: presence.recent_window,
            status_reset_after: presence.status_reset_after,
            sessions_per_user: self.limits.sessions_per_user.get(),
        }
    }
}
