//! Stores events, and the state of the webhooks and alerts that depend on them.

pub mod alerts;
pub mod cursor;
mod event_fields;
pub mod events;
pub mod table;
pub mod waiters;
pub mod webhooks;
