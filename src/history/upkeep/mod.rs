//! Work on history as a whole: verifying, retention and erasure.

pub mod curves;
pub mod erasure;
pub mod rebuild;
pub mod retention;
pub mod verify;
