//! Keeps statements below the size that the database accepts.
//!
//! MySQL closes a connection that sends more than its `max_allowed_packet`, often before the client has read why. That
//! looks like an outage, and the same batch would be tried for ever. So a statement is measured before it is sent.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sea_orm::{DbErr, Statement, Value};

/// The limit on every database. It is MySQL's default, and far above any single row.
const MOST_BYTES: usize = 64 << 20;
/// An allowance for a value's type and length, which also covers a number.
const BYTES_PER_VALUE: usize = 12;
pub const ASK_MYSQL: &str = "SELECT CAST(@@max_allowed_packet AS SIGNED)";
pub const TOO_LARGE: &str = "the statement is larger than the database accepts; raise max_allowed_packet";

pub struct StatementLimit(AtomicUsize);

impl Default for StatementLimit {
    fn default() -> Self {
        Self(MOST_BYTES.into())
    }
}

impl StatementLimit {
    pub fn set(&self, max_allowed_packet: i64) {
        self.0.store((max_allowed_packet as usize).min(MOST_BYTES), Relaxed);
    }

    /// Fails if the statement is too large. The transaction can go on, since nothing was sent.
    pub fn check(&self, statement: &Statement) -> Result<(), DbErr> {
        let value_bytes = |value: &Value| match value {
            Value::String(Some(text)) => BYTES_PER_VALUE + text.len(),
            Value::Bytes(Some(bytes)) => BYTES_PER_VALUE + bytes.len(),
            _ => BYTES_PER_VALUE,
        };
        let values: usize = statement.values.iter().flat_map(|values| &values.0).map(value_bytes).sum();
        let fits = statement.sql.len() + values < self.0.load(Relaxed);
        if fits { Ok(()) } else { Err(DbErr::Custom(TOO_LARGE.into())) }
    }
}

pub fn is_too_large(error: &DbErr) -> bool {
    matches!(error, DbErr::Custom(cause) if cause == TOO_LARGE)
}
