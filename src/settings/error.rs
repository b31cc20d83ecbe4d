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
    /// Text that stands where a section belongs, as in `database = "postgres://..."`, is not quoted: it may be a secret.
    fn from(error: config::ConfigError) -> Self {
        let message = error.to_string();
        let without_text = message.split_once("invalid type: string \"").and_then(|(before, rest)| {
            Some(format!("{before}invalid type: string, expected{}", rest.rsplit_once(", expected")?.1))
        });
        Self::Invalid(without_text.unwrap_or(message))
    }
}
