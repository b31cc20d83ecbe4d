//! Why a file cannot be imported.

use crate::fault::Fault;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// As `Invalid`, with a code of its own.
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("the workbook unpacks to more than limits.import, {0}; split it, or save it as CSV")]
    TooBig(bytesize::ByteSize),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Quotes, escapes and truncates a value for use in an error message.
pub fn quoted(value: &str) -> String {
    let start = &value[..value.floor_char_boundary(160)];
    format!("{start:?}{}", if start.len() < value.len() { "…" } else { "" })
}
