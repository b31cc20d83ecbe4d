//! Reads the settings from their sources, and checks them against each other.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use config::{Config, File, FileFormat};
use serde::{Deserialize, Serialize};

use super::{
    clickhouse::ClickHouse,
    database_url::DatabaseUrl,
    error::Error,
    mail::Mail,
    providers::Provider,
    secret_files,
    sections::{Auth, Database, Limits, Log, Presence, Redis, RedisMode, Retention, Server},
    values::{Address, Secret, check_syntax, is_log_filter},
    visitors::Visitors,
    webhooks::Webhook,
};
use crate::{
    directory::Origin,
    presence::{ChangeRate, Timings},
    private_files,
};

const DEFAULTS: &str = include_str!("../../config/default.toml");
/// The keys whose values are split at commas in the environment.
const LISTS: &[&str] = &[
    "server.trusted_proxies",
    "server.allowed_origins",
    "auth.token_secret",
    "auth.api_key",
    "auth.metrics_key",
    "redis.url",
];

/// All settings. Secrets are masked when it is serialised, so the result is safe to print.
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
    #[serde(default)]
    pub mail: Mail,
    pub log: Log,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
}

impl Settings {
    /// Loads and validates the settings. A variable such as `ROLLCALL_SERVER__LISTEN` sets `server.listen`. Variables
    /// without `__` are ignored, because Kubernetes, for example, sets `ROLLCALL_PORT` by itself. But one that would be
    /// a setting with `__` is an error.
    pub fn load(file: Option<&Path>, environment: impl IntoIterator<Item = (String, String)>) -> Result<Self, Error> {
        let mut sources = Config::builder().add_source(File::from_str(DEFAULTS, FileFormat::Toml));
        if let Some(path) = file {
            let text = std::fs::read_to_string(path).map_err(|cause| Error::File { path: path.into(), cause })?;
            check_syntax(path, &text)?;
            sources = sources.add_source(File::from_str(&text, FileFormat::Toml));
        }
        let mut variables = BTreeSet::new();
        for (name, value) in environment {
            variables.insert(name.to_uppercase());
            let Some(key) = name.strip_prefix("ROLLCALL_").filter(|key| key.contains("__")) else { continue };
            let key = key.to_lowercase().replace("__", ".");
            sources = if LISTS.contains(&key.as_str()) {
                let items = value.split(',').map(str::trim).filter(|item| !item.is_empty());
                sources.set_override(key, items.collect::<Vec<_>>())?
            } else {
                sources.set_override(key, value)?
            };
        }
        let mut merged = sources.build()?;
        secret_files::read_into(&mut merged.cache, "")?;
        let settings: Self = merged.try_deserialize()?;
        Provider::check(&settings.auth.providers).map_err(Error::Invalid)?;
        settings.check_underscores(&variables)?;
        settings.check().map_err(|fault| Error::Invalid(fault.into()))?;
        settings.parsed_database_url()?;
        Ok(settings)
    }

    /// Refuses a variable such as `ROLLCALL_DATABASE_URL`, unless the one with two underscores is set beside it.
    fn check_underscores(&self, variables: &BTreeSet<String>) -> Result<(), Error> {
        // JSON, unlike TOML, also lists the keys that have no value.
        let sections = serde_json::to_value(self).unwrap_or_default();
        let mut faults = Vec::new();
        for (section, keys) in sections.as_object().into_iter().flatten() {
            let keys = keys.as_object().into_iter().flat_map(|keys| keys.keys());
            for key in keys.flat_map(|key| [key.clone(), format!("{key}_file")]) {
                let [wrong, right] = ["_", "__"].map(|gap| format!("ROLLCALL_{section}{gap}{key}").to_uppercase());
                if variables.contains(&wrong) && !variables.contains(&right) {
                    faults.push(format!("{wrong} is not a setting: write {right}, with two underscores"));
                }
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(Error::Invalid(faults.join("; "))) }
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let Self { presence, auth, redis, limits, log, .. } = self;
        Webhook::check(&self.webhooks)?;
        self.clickhouse.check()?;
        self.mail.check()?;
        let short = |secrets: &[Secret]| secrets.iter().any(|secret| secret.reveal().chars().count() < 32);
        let unset = |name: &Option<String>| name.as_deref().is_none_or(|name| name.trim().is_empty());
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
            (
                self.server.allowed_origins.iter().any(Origin::has_stray_mark),
                "server.allowed_origins has a mark that no host has",
            ),
            (short(&auth.token_secret), "auth.token_secret must have at least 32 characters"),
            (short(&auth.api_key), "auth.api_key must have at least 32 characters"),
            (short(&auth.metrics_key), "auth.metrics_key must have at least 32 characters"),
            (
                auth.metrics_key
                    .iter()
                    .any(|key| auth.api_key.iter().chain(&auth.token_secret).any(|it| it.reveal() == key.reveal())),
                "auth.metrics_key must differ from auth.api_key and auth.token_secret",
            ),
            (self.retention.audit.is_some_and(|kept| kept.as_secs() < 1), "retention.audit must be at least 1s"),
            (
                Address::any_lacks_scheme(&auth.jwks_url, &["http", "https"]),
                "auth.jwks_url must start with https:// or http://",
            ),
            (
                auth.jwks_url.is_some() && (unset(&auth.issuer) || unset(&auth.audience)),
                "auth.jwks_url needs both auth.issuer and auth.audience; without them, a token that the provider made \
                 for any other app could choose its own role and space",
            ),
            (
                Address::any_lacks_scheme(&redis.url, &["redis", "rediss", "redis+unix"]),
                "redis.url must start with redis:// or rediss://",
            ),
            (
                Address::any_has_unescaped_password(&redis.url),
                "redis.url has an @ after its host; in a password, write / ? # as %2F %3F %23",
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
            (!is_log_filter(&log.level), "log.level must be a level such as info, or target=level directives"),
        ];
        faults.into_iter().find(|(faulty, _)| *faulty).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// `database.url`, or if that is not set, the URL of an SQLite file in the data folder.
    pub fn database_address(&self) -> Address {
        self.database.url.clone().unwrap_or_else(|| {
            let file = self.server.data_dir.join("rollcall.db");
            let file = std::path::absolute(&file).unwrap_or(file);
            let escaped = file.to_string_lossy().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
            format!("sqlite:{escaped}").into()
        })
    }

    pub fn parsed_database_url(&self) -> Result<DatabaseUrl, Error> {
        DatabaseUrl::parse(&self.database_address()).map_err(|fault| Error::Invalid(format!("database.url {fault}")))
    }

    /// The URL to give the driver. If the database is in the data folder, that is created.
    pub fn database_url(&self) -> Result<String, Error> {
        if self.database.url.is_none() {
            self.data_folder()?;
        }
        Ok(self.parsed_database_url()?.for_driver)
    }

    /// The path of a file in the data folder, which is created if need be.
    pub fn data_file(&self, name: &str) -> Result<PathBuf, Error> {
        Ok(self.data_folder()?.join(name))
    }

    /// It is created if need be.
    pub fn data_folder(&self) -> Result<&Path, Error> {
        let folder = &self.server.data_dir;
        private_files::create_folder(folder).map_err(|cause| Error::File { path: folder.clone(), cause })?;
        Ok(folder)
    }

    /// Makes private the files that an earlier version, or a restore from a backup, left readable by others.
    pub fn restrict_files(&self) {
        let archive = self.retention.archive.as_deref();
        let prefixes = ["rollcall.db", "secrets.toml", "spool.jsonl", "visitors-spool.jsonl", "set-aside."];
        private_files::restrict_folder(&self.server.data_dir, |name| {
            let is_archive = archive.is_some_and(|archive| *archive == self.server.data_dir.join(name));
            is_archive || prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        let tables = ["sessions-", "periods-", "spans-", "days-"];
        let is_archive = |name: &str| name.ends_with(".jsonl.gz") && tables.iter().any(|table| name.starts_with(table));
        archive.into_iter().for_each(|folder| private_files::restrict_folder(folder, is_archive));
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
            change_rate: ChangeRate {
                per_minute: self.limits.changes_per_minute.get(),
                burst: self.limits.changes_at_once.get(),
            },
        }
    }

    pub fn visitor_timings(&self) -> Timings {
        let visitors = &self.visitors;
        Timings {
            http_timeout: visitors.timeout,
            grace: visitors.grace,
            idle_after: visitors.idle_after,
            unattended_after: visitors.unattended_after,
            sessions_per_user: visitors.views_per_visitor.get(),
            // Doubt only matters for routing work, which visitors never get. Delaying it to the end of grace saves a
            // commit for each closed view.
            doubt_after: visitors.grace,
            // There is no count of recent visitors, so their records can be evicted as early as possible.
            recent_window: Duration::ZERO,
            ..self.timings()
        }
    }
}
