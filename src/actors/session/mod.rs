//! The session actor: one socket, from its `hello` to its close.
//!
//! It keeps pongs to itself, and tells its user's actor only what can change something. `greeting`, `requests` and
//! `watches` each handle some of the frames, whose shapes are in `frames`.

mod actor;
mod frames;
mod greeting;
mod liveness;
mod requests;
mod watches;

pub use actor::{Session, SessionParts};
pub use frames::Welcome;
