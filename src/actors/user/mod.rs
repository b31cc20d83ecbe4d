//! The user actor: one for each user, applying their inputs in order and supervising their sockets.
//!
//! The [`Engine`] takes a [`Task`] for a user, and `registry` finds or starts that user's `actor`. For each task, `state`
//! has `commit` load the record, apply the rules and write the change to the live store.

mod actor;
mod commit;
mod connections;
mod engine;
mod environment;
mod lookups;
mod pending_ends;
mod registry;
mod socket;
mod state;
mod task;
#[cfg(test)]
mod tests;
mod uncommitted;

pub use commit::wake_time;
pub use connections::{Connections, SocketId};
pub use engine::Engine;
pub use environment::EngineParts;
pub use task::{Answer, Applied, Backup, Failure, SocketCommand, Task, fresh_ids};
