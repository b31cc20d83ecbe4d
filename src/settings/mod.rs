//! Loads and validates the settings. They come from `config/default.toml`, overridden by the operator's file and then
//! by environment variables.
//!
//! Defaults and the meaning of each key are documented in `config/default.toml`, and are not repeated on the structs
//! here.

mod clickhouse;
mod database_url;
mod error;
mod load;
mod mail;
mod providers;
mod secret_files;
mod secrets;
mod sections;
#[cfg(test)]
mod tests;
mod values;
mod visitors;
mod webhooks;

pub use database_url::{DatabaseUrl, Tls};
pub use load::Settings;
pub use providers::{Login, Provider};
pub use secrets::SecretName;
pub use sections::{Auth, Log, LogFormat, Presence, Redis, RedisMode, Server};
pub use values::{Address, Secret};
pub use visitors::{Addresses, Visitors};
pub use webhooks::Webhook;
