//! What can go wrong with the database, and whether trying again can help.

use std::path::PathBuf;

use sea_orm::{
    DbErr, RuntimeErr,
    sqlx::{self, error::DatabaseError, mysql::MySqlDatabaseError, postgres::PgDatabaseError, sqlite::SqliteError},
};

use super::statement_limit::{TOO_LARGE, is_too_large};
use crate::fault::Fault;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database is unavailable: {0}")]
    Away(String),
    #[error("the database's disk is full: {0}")]
    DiskFull(String),
    #[error("the database is busy with another write; try again")]
    Busy,
    /// Trying again with the same data cannot help.
    #[error("the database refused a row: {0}")]
    Refused(String),
    #[error("the database holds a value that cannot be read: {0}")]
    Unreadable(String),
    /// The request contradicts what is stored.
    #[error("{0}")]
    Invalid(String),
    /// As `Invalid`, with a code of its own.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Something else still depends on what was to be deleted.
    #[error("{0}")]
    InUse(String),
    #[error("cannot write {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
}

impl Error {
    /// Whether what is stored is at fault, and not the way to it. The codes are SQLite's for a damaged file.
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Away(cause) => ["(code: 11)", "(code: 26)"].iter().any(|code| cause.contains(code)),
            other => matches!(other, Self::Unreadable(_)),
        }
    }

    /// The cause of a refusal, if it is in our own words and so may be shown to a caller.
    pub fn public_cause(&self) -> Option<&'static str> {
        matches!(self, Self::Refused(cause) if cause == TOO_LARGE).then_some(TOO_LARGE)
    }
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        let cause = match &error {
            DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)) => {
                cause.as_database_error()
            }
            _ => None,
        };
        let mysql = cause.and_then(|cause| cause.try_downcast_ref()).map(MySqlDatabaseError::number);
        let postgres = cause.and_then(|cause| cause.try_downcast_ref());
        match (cause.and_then(|cause| cause.code()).as_deref(), mysql) {
            // A lock timeout on PostgreSQL or MySQL: another node has held the write lock for too long.
            (Some("55P03"), _) | (_, Some(1205)) => Self::Busy,
            // SQLite's, PostgreSQL's and MySQL's codes.
            (Some("13" | "53100"), _) | (_, Some(1021 | 1114)) => Self::DiskFull(error.to_string()),
            // This has the code of a violated constraint, but it is not the row's fault.
            _ if postgres.and_then(PgDatabaseError::routine) == Some("ExecFindPartition") => {
                Self::Away(error.to_string())
            }
            (Some(code), _) if is_data_error(code) => Self::Refused(error.to_string()),
            _ if is_too_large(&error) => Self::Refused(TOO_LARGE.into()),
            _ => Self::Away(if let DbErr::Custom(cause) = error { cause } else { error.to_string() }),
        }
    }
}

/// Whether the server closed the connection that a statement was sent on.
pub fn is_disconnect(error: &DbErr) -> bool {
    let (DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))) = error else {
        return false;
    };
    match &**cause {
        sqlx::Error::Io(_) => true,
        // PostgreSQL's shutdown, crash and termination; MariaDB's `KILL`; and the class of connection errors.
        sqlx::Error::Database(cause) => {
            cause.code().is_some_and(|code| ["57P0", "70100", "08"].iter().any(|class| code.starts_with(class)))
        }
        _ => false,
    }
}

/// Whether another process holds SQLite's write lock.
pub fn is_sqlite_busy(error: &DbErr) -> bool {
    let DbErr::Exec(RuntimeErr::SqlxError(cause)) = error else { return false };
    let code = cause.as_database_error().and_then(|cause| cause.try_downcast_ref::<SqliteError>()?.code());
    code.and_then(|code| code.parse::<u16>().ok()).is_some_and(|code| code & 0xff == 5)
}

/// Whether an error code means that the data itself was rejected. Any other error, such as a missing table,
/// counts as an outage, and the write is retried later.
fn is_data_error(code: &str) -> bool {
    match code.parse::<u16>() {
        // SQLite: too big, constraint, mismatch.
        Ok(sqlite) if code.len() < 5 => matches!(sqlite & 0xff, 18..=20),
        // SQLSTATE classes: data, integrity, limit, and what triggers raise.
        _ => ["22", "23", "54", "45", "P0"].iter().any(|class| code.starts_with(class)),
    }
}
