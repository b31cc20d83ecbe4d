//! The sections of the settings that need no file of their own. `config/default.toml` explains each key.

use std::{
    net::{IpAddr, SocketAddr},
    num::{NonZeroU16, NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use bytesize::ByteSize;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{
    providers::Provider,
    values::{Address, Secret, one_or_many},
};
use crate::directory::{Network, Origin, SpaceRetention};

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

impl Server {
    pub fn worker_count(&self) -> usize {
        self.workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn trusts(&self, proxy: &IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(proxy))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    #[serde(deserialize_with = "one_or_many")]
    pub token_secret: Vec<Secret>,
    #[serde(deserialize_with = "one_or_many")]
    pub api_key: Vec<Secret>,
    #[serde(deserialize_with = "one_or_many")]
    pub metrics_key: Vec<Secret>,
    pub jwks_url: Option<Address>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<Provider>,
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
    #[serde(with = "crate::time::duration")]
    pub lease: Duration,
}

impl Redis {
    /// The visitors' engine has keys of its own.
    pub fn for_visitors(&self) -> Self {
        Self { prefix: format!("{}:visitors", self.prefix), ..self.clone() }
    }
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
    #[serde(with = "super::values::zone")]
    pub timezone: TimeZone,
    #[serde(with = "crate::time::duration")]
    pub heartbeat: Duration,
    #[serde(with = "crate::time::duration")]
    pub doubt_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub timeout: Duration,
    #[serde(with = "crate::time::duration")]
    pub http_timeout: Duration,
    #[serde(with = "crate::time::duration")]
    pub grace: Duration,
    #[serde(with = "crate::time::duration")]
    pub idle_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub unattended_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub overlong_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub restart_window: Duration,
    #[serde(with = "crate::time::duration")]
    pub recent_window: Duration,
    #[serde(with = "crate::time::duration")]
    pub status_reset_after: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub frame: ByteSize,
    pub unsent: ByteSize,
    #[serde(with = "crate::time::duration")]
    pub hello_timeout: Duration,
    pub sessions_per_user: NonZeroUsize,
    pub frames_per_second: NonZeroU32,
    pub changes_per_minute: NonZeroU32,
    pub changes_at_once: NonZeroU32,
    pub connections: NonZeroU32,
    pub backlog: ByteSize,
    pub import: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    #[serde(default, with = "crate::time::duration")]
    pub sessions: Option<Duration>,
    #[serde(default, with = "crate::time::duration")]
    pub spans: Option<Duration>,
    #[serde(default, with = "crate::time::duration")]
    pub days: Option<Duration>,
    pub archive: Option<PathBuf>,
    #[serde(with = "crate::time::duration")]
    pub events: Duration,
    #[serde(default, with = "crate::time::duration")]
    pub audit: Option<Duration>,
}

impl Retention {
    /// For the spaces that set none of their own.
    pub fn usual(&self) -> SpaceRetention {
        SpaceRetention { sessions: self.sessions, spans: self.spans, days: self.days }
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
