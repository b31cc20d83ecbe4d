//! Puts a node together, starts it and stops it.

mod node;
mod pipeline;
mod serve;
mod starting;
mod tasks;
mod wiring;

pub use node::{Node, migrate, open_history};
#[cfg(feature = "harness")]
pub use wiring::{services, session_parts};
