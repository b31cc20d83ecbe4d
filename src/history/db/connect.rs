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

/// How long to wait for a connection or for the write lock. A clean shutdown has 10 s, so after this wait there is
/// still time to save unwritten changes to the spool file.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(4);

pub fn options(url: &str, connections: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(connections)
        .acquire_timeout(WAIT_TIMEOUT)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .sqlx_logging(false)
        .map_sqlx_sqlite_opts(|sqlite| {
            sqlite
                .create_if_missing(true)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Normal)
                .busy_timeout(WAIT_TIMEOUT)
                // sqlx reads rows on a worker thread. With the default buffer, that thread would block every 50 rows.
                .row_buffer_size(1024)
        });
    options
}

/// Adds the options of the connection that writes. PostgreSQL and MySQL limit its wait for the write lock, and close it
/// if it goes idle inside a transaction, so that a frozen node cannot block the others.
pub fn for_writer(mut options: ConnectOptions) -> ConnectOptions {
    options.map_sqlx_postgres_pool_opts(|pool| {
        let limits = "SET lock_timeout = '4s'; SET idle_in_transaction_session_timeout = '5s'";
        pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(limits).await.map(drop) }))
    });
    options.map_sqlx_sqlite_pool_opts(|pool| {
        // `temp_store`: a multi-row statement saves the pages that it changes in case it must roll back, by default to
        // a file. `wal_autocheckpoint`: with a 16 MB log, a page that every batch changes is copied to the database
        // less often. `journal_size_limit`: the log shrinks back after an import.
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
