//! Rollcall, a self-hosted presence engine: who is here now, who was here, and for how long.
//!
//! The product is the `rollcall` binary. `docs/architecture.md` is the map of these modules, and `CONTRIBUTING.md`
//! follows one heartbeat and one report through them.

// The future that starts a node nests deeper than the default allows.
#![recursion_limit = "256"]

mod actors;
mod alerts;
mod api;
mod app;
mod auth;
mod certificates;
mod cli;
mod clock;
mod cluster;
mod directory;
mod failpoint;
mod fault;
mod file_format;
mod file_id;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod harness;
mod history;
mod jobs;
mod ledger;
mod live;
mod metrics;
mod open_files;
mod presence;
mod private_files;
mod schedules;
mod services;
mod settings;
mod shares;
mod sheets;
mod shifts;
#[cfg(test)]
mod simulation;
mod supervisor;
#[cfg(test)]
#[path = "../tests/it/services/mod.rs"]
mod test_services;
mod time;
mod timer;
mod visitors;
mod work_pools;

pub use cli::main;
