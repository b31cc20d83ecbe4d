//! Stores events, and the state of the webhooks and alerts that depend on them.

pub mod alerts;
pub mod cursor;
pub mod events;
pub mod table;
pub mod waiters;
pub mod webhooks;
