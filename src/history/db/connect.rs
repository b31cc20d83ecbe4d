//! Connects to the database.

use std::time::Duration;

use sea_orm::{ConnectOptions, Database, DatabaseConnection, sqlx::postgres::PgConnectOptions};

use super::error::{Error, Result};
use crate::certificates::with_advice;

/// How long to wait for a connection or for the write lock. A clean shutdown has 10 s, so after this wait there is
/// still time to save unwritten changes to the spool file.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(4);

/// One connection that changes nothing by itself: it neither creates a SQLite file nor sets its journal mode.
pub fn plain(url: &str) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .acquire_timeout(WAIT_TIMEOUT)
        .sqlx_logging(false)
        .map_sqlx_postgres_opts(|postgres| for_postgres(postgres, true))
        .map_sqlx_sqlite_opts(|sqlite| sqlite.create_if_missing(false).busy_timeout(WAIT_TIMEOUT));
    options
}

/// A pooler refuses the start-up parameter `extra_float_digits`, and no table has a float. Behind a pooler, the next
/// transaction may run on a server's connection that lacks our prepared statements, so none is kept.
pub fn for_postgres(options: PgConnectOptions, behind_pooler: bool) -> PgConnectOptions {
    let name = options.get_application_name().unwrap_or("rollcall").to_owned();
    let options = options.extra_float_digits(None).application_name(&name);
    if behind_pooler { options.statement_cache_capacity(0) } else { options }
}

/// Tries twice on SQLite, which fails without waiting while another process switches a new file to WAL mode.
pub async fn connect(options: ConnectOptions) -> Result<DatabaseConnection> {
    if options.get_url().starts_with("sqlite") {
        if let Ok(connection) = Database::connect(options.clone()).await {
            return Ok(connection);
        }
        tokio::time::sleep(Duration::from_millis(rand::random_range(100..500))).await;
    }
    // Some errors quote the URL, and with it the password.
    let url = options.get_url().to_owned();
    Database::connect(options).await.map_err(|error| match error.to_string() {
        // sqlx tries again until its time is up, and then forgets the cause.
        cause if cause.contains("pool timed out") => Error::Away(format!(
            "it took no connection within {WAIT_TIMEOUT:?}; check its host and port, and that it is running and has \
             connections to spare"
        )),
        cause => Error::Away(with_advice(cause.replace(&url, "its URL"))),
    })
}
