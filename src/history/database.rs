//! Connections, migration, and the turn that writers take.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use jiff::tz::TimeZone;
use rollcall_entity::counter;

use sea_orm::{
    ColumnTrait, ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    EntityTrait, ExprTrait, IsolationLevel, QueryFilter, RuntimeErr, Statement, TransactionTrait,
    sea_query::Expr,
    sqlx::{
        Executor,
        mysql::MySqlDatabaseError,
        sqlite::{SqliteJournalMode, SqliteSynchronous},
    },
};
use tokio::sync::{Mutex, MutexGuard};

use super::{feed::Head, migrate::migrate};

/// How long to wait for a connection or for another writer. It leaves room to spool within the 10 s of a clean stop.
const PATIENCE: Duration = Duration::from_secs(4);

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database is unavailable: {0}")]
    Away(String),
    #[error("the database is busy with a long write, such as an import; try again")]
    Busy,
    /// Trying again with the same data cannot help.
    #[error("the database refused a row: {0}")]
    Refused(String),
    #[error("the database holds a value that cannot be read: {0}")]
    Unreadable(String),
    /// The request contradicts what is stored.
    #[error("{0}")]
    Invalid(String),
    /// Something else still depends on what was to be deleted.
    #[error("{0}")]
    InUse(String),
    #[error("cannot write {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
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
        match (cause.and_then(|cause| cause.code()).as_deref(), mysql) {
            // Another node has held the turn for longer than this one would wait.
            (Some("55P03"), _) | (_, Some(1205)) => Self::Busy,
            (Some(code), _) if blames_the_row(code) => Self::Refused(error.to_string()),
            _ => Self::Away(error.to_string()),
        }
    }
}

/// Anything else, such as a full disk or a missing table, is the database's trouble, and rows wait for it to pass.
fn blames_the_row(code: &str) -> bool {
    match code.parse::<u16>() {
        // SQLite: too big, constraint, mismatch.
        Ok(sqlite) if code.len() < 5 => matches!(sqlite & 0xff, 18..=20),
        // SQLSTATE classes: data, integrity, limit, and what triggers raise.
        _ => ["22", "23", "54", "45", "P0"].iter().any(|class| code.starts_with(class)),
    }
}

pub struct History {
    writer: DatabaseConnection,
    turn: Mutex<()>,
    /// For lists and reports, which may be slow.
    pub(super) reader: DatabaseConnection,
    /// For the short reads that a joining user waits for.
    pub(super) lookup: DatabaseConnection,
    /// For the short reads that the public causes.
    pub(super) crowd: DatabaseConnection,
    /// The zone of new spaces.
    pub(super) timezone: TimeZone,
    reachable: AtomicBool,
    pub(super) head: Head,
}

/// A transaction that is the only writer, on any node, until it ends.
pub(super) struct Turn<'a> {
    transaction: DatabaseTransaction,
    _turn: MutexGuard<'a, ()>,
}

impl History {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str, timezone: TimeZone) -> Result<Self> {
        migrate(connect(options(url, 1)).await?).await?;
        let writer = connect(writing(options(url, 1))).await?;
        let (reader, lookup) = (connect(options(url, 8)).await?, connect(options(url, 2)).await?);
        let crowd = connect(options(url, 2)).await?;
        Ok(Self {
            writer,
            turn: Mutex::new(()),
            reader,
            lookup,
            crowd,
            timezone,
            reachable: AtomicBool::new(true),
            head: Head::default(),
        })
    }

    /// Lets SQLite fold its write-ahead log into the file.
    pub async fn close(&self) {
        for pool in [&self.reader, &self.lookup, &self.crowd, &self.writer] {
            if let Err(error) = pool.close_by_ref().await {
                tracing::debug!(%error, "a database connection did not close cleanly");
            }
        }
    }

    /// Whether the latest write of the queue got through. One is made at least every two seconds.
    pub fn is_reachable(&self) -> bool {
        self.reachable.load(Ordering::Relaxed)
    }

    pub(super) fn set_reachable(&self, reachable: bool) {
        self.reachable.store(reachable, Ordering::Relaxed);
    }

    /// A reading transaction that sees one moment, so that a span which ends meanwhile is counted exactly once.
    pub(super) async fn snapshot(&self) -> Result<DatabaseTransaction> {
        let sqlite = self.reader.get_database_backend() == DbBackend::Sqlite;
        Ok(self.reader.begin_with_config((!sqlite).then_some(IsolationLevel::RepeatableRead), None).await?)
    }

    pub(super) async fn turn(&self) -> Result<Turn<'_>> {
        let turn = tokio::time::timeout(PATIENCE, self.turn.lock()).await.map_err(|_| Error::Busy)?;
        let transaction = self.writer.begin().await?;
        counter::Entity::update_many()
            .col_expr(counter::Column::Value, Expr::col(counter::Column::Value).add(1))
            .filter(counter::Column::Name.eq("writes"))
            .exec(&transaction)
            .await?;
        Ok(Turn { transaction, _turn: turn })
    }

    /// Copies a SQLite database as of one moment into `file`, which must be empty, while writers go on.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        let copy =
            Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [(*file.to_string_lossy()).into()]);
        self.reader.execute_raw(copy).await?;
        Ok(())
    }
}

impl Turn<'_> {
    /// Lets SQLite hold many changed pages while `work` runs. With its usual 2 MB, it would write each many times.
    pub async fn in_bulk<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if self.get_database_backend() != DbBackend::Sqlite {
            return work.await;
        }
        self.execute_unprepared("PRAGMA cache_size = -131072").await?;
        let done = work.await;
        self.execute_unprepared("PRAGMA cache_size = -2000").await?;
        done
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.transaction.commit().await?)
    }
}

impl Deref for Turn<'_> {
    type Target = DatabaseTransaction;

    fn deref(&self) -> &DatabaseTransaction {
        &self.transaction
    }
}

fn options(url: &str, connections: u32) -> ConnectOptions {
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
fn writing(mut options: ConnectOptions) -> ConnectOptions {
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
async fn connect(options: ConnectOptions) -> Result<DatabaseConnection> {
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
