//! Authentication and authorisation. [`Verifier`] turns a JWT or the API key into a [`Caller`], whose `may_*` methods
//! check permissions.

mod caller;
mod error;
mod jwks;
mod tokens;

pub use caller::{Caller, Forbidden};
pub use error::Error;
pub use tokens::{Verifier, sign};
