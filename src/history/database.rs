//! Connections, migration, and the turn that writers take.

use std::{
    ops::Deref,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use jiff::tz::TimeZone;
use rollcall_entity::counter;
use rollcall_migration::{Migrator, MigratorTrait};
use sea_orm::{
    ColumnTrait, ConnectOptions, Database, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, EntityTrait,
    ExprTrait, IsolationLevel, QueryFilter, RuntimeErr, TransactionTrait,
    sea_query::Expr,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
use tokio::sync::{Mutex, MutexGuard};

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
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        let refused = match &error {
            DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)) => {
                cause.as_database_error().and_then(|cause| cause.code()).is_some_and(|code| blames_the_row(&code))
            }
            _ => false,
        };
        if refused { Self::Refused(error.to_string()) } else { Self::Away(error.to_string()) }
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
    /// The zone of new spaces.
    pub(super) timezone: TimeZone,
    reachable: AtomicBool,
}

/// A transaction that is the only writer, on any node, until it ends.
pub(super) struct Turn<'a> {
    transaction: DatabaseTransaction,
    _turn: MutexGuard<'a, ()>,
}

impl History {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str, timezone: TimeZone) -> Result<Self> {
        let writer = pool(url, 1).await?;
        Migrator::up(&writer, None).await?;
        let (reader, lookup) = (pool(url, 4).await?, pool(url, 2).await?);
        Ok(Self { writer, turn: Mutex::new(()), reader, lookup, timezone, reachable: AtomicBool::new(true) })
    }

    /// Lets SQLite fold its write-ahead log into the file.
    pub async fn close(&self) {
        for pool in [&self.reader, &self.lookup, &self.writer] {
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
}

impl Turn<'_> {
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

async fn pool(url: &str, connections: u32) -> Result<DatabaseConnection> {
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
        });
    // Some errors quote the URL, and with it the password.
    Database::connect(options).await.map_err(|error| Error::Away(error.to_string().replace(url, "database.url")))
}
