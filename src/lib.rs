//! Rollcall, a self-hosted presence engine: who is here now, who was here, and for how long.
//!
//! The product is the `rollcall` binary. `docs/architecture.md` is the map of these modules, whose imports run one
//! way: `cli → app → api → actors → auth, live → history → alerts → ledger → presence`.

mod actors;
mod alerts;
mod api;
mod app;
mod auth;
mod cli;
mod clock;
mod directory;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod harness;
mod history;
mod ledger;
mod live;
mod metrics;
mod presence;
mod settings;
mod sheets;
mod time;

pub use cli::main;
