//! Who is calling, and what they may do.

mod access;
mod caller;
mod error;
mod jwks;
mod tokens;

pub use access::Access;
pub use caller::{Caller, Forbidden};
pub use error::Error;
pub use tokens::{Verifier, sign};
