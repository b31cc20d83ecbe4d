//! A WebSocket on the wire: `upgrade` takes it over from HTTP, `inbound` reads it, and `pump` writes it.

pub mod connection;
pub mod inbound;
pub mod pump;
pub mod upgrade;
