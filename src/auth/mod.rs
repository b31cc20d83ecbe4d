//! Authentication and authorisation. [`Verifier`] turns a JWT or the API key into a [`Caller`], whose `may_*` methods
//! check permissions. A [`Login`] signs someone in to the console through an identity provider.

mod access;
mod caller;
mod claims;
mod error;
mod fetch;
mod jwks;
mod login;
mod provider;
mod tokens;

pub use access::Access;
pub use caller::{Caller, Forbidden};
pub use error::Error;
pub use login::{Attempt, Login, LoginError};
pub use tokens::{Verifier, sign};
