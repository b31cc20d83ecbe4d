//! Authentication and authorisation. [`Verifier`] turns a JWT or the API key into a [`Caller`], whose `may_*` methods
//! check permissions.

mod access;
mod caller;
mod error;
mod jwks;
mod tokens;

pub use access::Access;
pub use caller::{Caller, Forbidden};
pub use error::Error;
pub use tokens::{Verifier, sign};
