//! Connects to the database.

use std::time::Duration;

use sea_orm::{ConnectOptions, Database, DatabaseConnection};

use super::error::{Error, Result};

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
        .map_sqlx_sqlite_opts(|sqlite| sqlite.create_if_missing(false).busy_timeout(WAIT_TIMEOUT));
    options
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
    Database::connect(options).await.map_err(|error| Error::Away(error.to_string().replace(&url, "database.url")))
}
