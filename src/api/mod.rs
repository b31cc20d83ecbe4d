//! HTTP: the routes, their errors, and the way in for sockets.
//!
//! A route reads its input, calls one service and writes the answer.

mod access;
mod admission;
mod assets;
mod connection;
mod edit_mode;
mod event_stream;
mod extract;
mod forwarded;
mod list;
mod openapi;
mod operation_ids;
mod peer;
mod problem;
mod routes;
mod schemas;
mod server;
mod socket;

pub use server::server;
