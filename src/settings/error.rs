//! Why settings cannot be used.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("bad settings: {0}")]
    Invalid(String),
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
}

impl From<config::ConfigError> for Error {
    fn from(error: config::ConfigError) -> Self {
        Self::Invalid(error.to_string())
    }
}
