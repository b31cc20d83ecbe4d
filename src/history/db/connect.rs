//! Opens connection pools, with the options that each database needs.

use std::time::Duration;

use sea_orm::{
    ConnectOptions, Database, DatabaseConnection,
    sqlx::{
        Executor,
        sqlite::{SqliteJournalMode, SqliteSynchronous},
    },
};

use super::error::{Error, Result};

/// How long to wait for a connection or for another writer. It leaves room to spool within the 10 s of a clean stop.
pub const PATIENCE: Duration = Duration::from_secs(4);

pub fn options(url: &str, connections: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(connections)
        .acquire_timeout(PATIENCE)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .sqlx_logging(false)
        .map_sqlx_sqlite_opts(|sqlite| {
            sqlite
                .create_if_missing(true)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Normal)
                .busy_timeout(PATIENCE)
                // Rows come from another thread, which would otherwise stop and be woken every 50.
                .row_buffer_size(1024)
        });
    options
}

/// A writer waits for its turn only so long, and one that freezes in its turn is cut off, so that others go on.
pub fn writing(mut options: ConnectOptions) -> ConnectOptions {
    options.map_sqlx_postgres_pool_opts(|pool| {
        let limits = "SET lock_timeout = '4s'; SET idle_in_transaction_session_timeout = '5s'";
        pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(limits).await.map(drop) }))
    });
    options.map_sqlx_sqlite_pool_opts(|pool| {
        // Or each statement of many rows would copy the pages that it changes to a file, in case it fails. With a log
        // of 16 MB, a page that batch after batch changes reaches the database less often; after an import the log
        // shrinks back.
        let journal =
            "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864";
        pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(journal).await.map(drop) }))
    });
    options.map_sqlx_mysql_pool_opts(|pool| {
        let limits = "SET innodb_lock_wait_timeout = 4, wait_timeout = 5";
        pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(limits).await.map(drop) }))
    });
    options
}

/// Tries twice, because SQLite does not wait for a process that is switching a new file to its write-ahead log.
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
