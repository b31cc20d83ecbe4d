//! Why a service did not do what it was asked. A route turns each kind into a status code.

use crate::{
    actors::user::Failure,
    auth::{self, Forbidden},
    directory::RoomId,
    fault::Fault,
    history, live, sheets,
    work_pools::PoolError,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller sent, or why it could not be read. A service looks at it only after checking the permission, so a
/// caller who may not use a route learns that first.
pub type Submitted<T> = Result<T>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Credential(#[from] auth::Error),
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error(transparent)]
    Login(#[from] auth::LoginError),
    /// A refusal that has a code of its own.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// A query, path or body that cannot be read. Begin the message with `field: ` if one field is at fault.
    #[error("{0}")]
    Malformed(String),
    /// A body that can be read, but holds a bad value. The message begins as that of `Malformed` does.
    #[error("{0}")]
    Invalid(String),
    #[error("there is no {kind} {id:?}")]
    NotFound { kind: &'static str, id: String },
    /// Retention has removed it.
    #[error("{0}")]
    Gone(&'static str),
    #[error("{0}")]
    OverLimit(String),
    #[error("the file is larger than limits.import, {0}; split it")]
    TooLarge(bytesize::ByteSize),
    /// The client stopped sending.
    #[error("{0}")]
    Stalled(&'static str),
    /// An import or its undoing, a change of zone or lock, an erasure or the revoking of a key failed after it was stored.
    #[error("the work was interrupted, but it is stored, and will be finished without another request")]
    Unfinished,
    /// One room of a heartbeat was refused.
    #[error("{1}")]
    InRoom(RoomId, Box<Error>),
    #[error(transparent)]
    Engine(#[from] Failure),
    #[error(transparent)]
    History(#[from] history::Error),
    #[error(transparent)]
    Pool(#[from] PoolError),
    #[error(transparent)]
    Sheet(#[from] sheets::Error),
    /// Imports and exports pass through the data folder.
    #[error(transparent)]
    DataFolder(#[from] std::io::Error),
}

impl Error {
    pub fn malformed(detail: impl ToString) -> Self {
        Self::Malformed(detail.to_string())
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::Invalid(detail.to_string())
    }

    pub fn unfinished(cause: Self) -> Self {
        tracing::warn!(error = ?cause.to_string(), "a job has to wait");
        Self::Unfinished
    }

    pub fn not_found(kind: &'static str, id: &str) -> Self {
        Self::NotFound { kind, id: id.into() }
    }
}

impl From<live::Away> for Error {
    fn from(away: live::Away) -> Self {
        Self::Engine(away.into())
    }
}
