//! Who is calling, and what they may do.

mod caller;
mod jwks;
mod tokens;

pub use caller::{Caller, Forbidden, Role};
pub use tokens::{Error, Verifier, sign};
