//! Settings: `config/default.toml`, overridden by the operator's file and then by the environment.
//!
//! The defaults, and what each key means, stand only in that file.

mod clickhouse;
mod error;
mod load;
mod secrets;
mod sections;
#[cfg(test)]
mod tests;
mod values;
mod visitors;
mod webhooks;

pub use load::Settings;
pub use sections::{Auth, Log, LogFormat, Presence, Redis, RedisMode, Server};
pub use values::{Address, Secret};
pub use visitors::{Addresses, Visitors};
pub use webhooks::Webhook;
