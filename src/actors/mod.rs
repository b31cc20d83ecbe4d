//! The parts that carry out what the rules decide.
//!
//! A [`session`] actor speaks to one socket. It hands inputs to its user's actor, which the [`Engine`] finds or
//! starts; that applies the rules and commits. The reaper wakes records whose deadlines have come, the persistence
//! actor empties the queue into history, and a [`watch`] hub turns a space's changes into frames. In a cluster, the
//! [`Membership`] keeps the lease and mends what faults leave. A [`Node`] holds them together, and
//! [`Visitors`] holds a second set of them for sites' visitors.

mod alarm;
mod census;
mod commit;
mod copier;
mod duty;
mod engine;
mod lookups;
mod membership;
mod node;
mod persistence;
mod pools;
mod reaper;
mod reconciler;
mod registry;
mod retention;
mod sentry;
pub mod session;
#[cfg(test)]
mod simulation;
mod stranded;
#[cfg(test)]
mod tests;
mod throttle;
mod trouble;
mod user;
mod visitors;
pub mod watch;
mod webhooks;

pub use copier::{copy, keep_copy};
pub use engine::{Engine, Failure, fresh_ids};
pub use membership::Membership;
pub use node::{Admitted, Node, StatusRequest};
pub use persistence::Persistence;
pub use pools::PoolError;
pub use reaper::{reap, restore};
pub use retention::{retain, roll_up};
pub use sentry::keep_sentry;
pub use session::{
    Peer, Session,
    frames::{Idle, Welcome},
};
pub use throttle::Throttle;
pub use user::Task;
pub use visitors::Visitors;
pub use watch::{
    board::Audience,
    outbox::{Line, Outbox},
};
pub use webhooks::Webhooks;
