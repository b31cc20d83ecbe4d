//! How a live store fails.

pub type Result<T> = std::result::Result<T, Away>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Away(pub String);
