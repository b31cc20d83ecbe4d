//! The connection pools, and the transactions that read and write through them.

use std::{
    ops::Deref,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use jiff::tz::TimeZone;
use rollcall_entity::counter;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, EntityTrait, ExprTrait,
    IsolationLevel, QueryFilter, Statement, TransactionTrait, sea_query::Expr,
};
use tokio::sync::{Mutex, MutexGuard};

use super::{
    connect::{WAIT_TIMEOUT, connect, for_writer, options},
    error::{Error, Result},
    migrate::migrate,
};
use crate::history::feed::cursor::Head;

/// The SQL database. Each kind of read has a pool of its own, so that one kind cannot starve another.
pub struct History {
    writer: DatabaseConnection,
    /// Queues this node's writers. The lock on the `counters` row then excludes those of other nodes.
    write_lock: Mutex<()>,
    /// For lists and reports, which may be slow.
    pub(in crate::history) reader: DatabaseConnection,
    /// For the short reads that a joining user waits for.
    pub(in crate::history) lookup: DatabaseConnection,
    /// For the short reads that unauthenticated requests cause, such as a site visitor's.
    pub(in crate::history) public: DatabaseConnection,
    /// The time zone that a new space starts with.
    pub(in crate::history) timezone: TimeZone,
    reachable: AtomicBool,
    pub(in crate::history) head: Head,
}

/// A transaction that holds the write lock: no other can write, on any node, until it ends. Dropping it rolls it back.
pub struct WriteTransaction<'a> {
    transaction: DatabaseTransaction,
    _guard: MutexGuard<'a, ()>,
}

impl History {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str, timezone: TimeZone) -> Result<Self> {
        migrate(connect(options(url, 1)).await?).await?;
        let writer = connect(for_writer(options(url, 1))).await?;
        let (reader, lookup) = (connect(options(url, 8)).await?, connect(options(url, 2)).await?);
        let public = connect(options(url, 2)).await?;
        Ok(Self {
            writer,
            write_lock: Mutex::new(()),
            reader,
            lookup,
            public,
            timezone,
            reachable: AtomicBool::new(true),
            head: Head::default(),
        })
    }

    /// Closes the pools, which lets SQLite checkpoint its write-ahead log into the database file.
    pub async fn close(&self) {
        for pool in [&self.reader, &self.lookup, &self.public, &self.writer] {
            if let Err(error) = pool.close_by_ref().await {
                tracing::debug!(%error, "a database connection did not close cleanly");
            }
        }
    }

    /// Whether the latest batch of changes reached the database. This stays current even on an idle node, which writes
    /// a sign of life every two seconds.
    pub fn is_reachable(&self) -> bool {
        self.reachable.load(Ordering::Relaxed)
    }

    pub(in crate::history) fn set_reachable(&self, reachable: bool) {
        self.reachable.store(reachable, Ordering::Relaxed);
    }

    /// Begins a read transaction whose queries all see the same state. Without it, a span that ended between two
    /// queries could be counted twice or not at all.
    pub(in crate::history) async fn snapshot(&self) -> Result<DatabaseTransaction> {
        let sqlite = self.reader.get_database_backend() == DbBackend::Sqlite;
        Ok(self.reader.begin_with_config((!sqlite).then_some(IsolationLevel::RepeatableRead), None).await?)
    }

    /// Begins a transaction and takes the write lock. Fails with [`Error::Busy`] if another writer holds it too long.
    pub(in crate::history) async fn begin_write(&self) -> Result<WriteTransaction<'_>> {
        let guard = tokio::time::timeout(WAIT_TIMEOUT, self.write_lock.lock()).await.map_err(|_| Error::Busy)?;
        let transaction = self.writer.begin().await?;
        counter::Entity::update_many()
            .col_expr(counter::Column::Value, Expr::col(counter::Column::Value).add(1))
            .filter(counter::Column::Name.eq("writes"))
            .exec(&transaction)
            .await?;
        Ok(WriteTransaction { transaction, _guard: guard })
    }

    /// Writes a consistent copy of a SQLite database to `file`, which must be empty. It does not block writers.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        let copy =
            Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [(*file.to_string_lossy()).into()]);
        self.reader.execute_raw(copy).await?;
        Ok(())
    }
}

impl WriteTransaction<'_> {
    /// Raises SQLite's page cache to 128 MB while `work` runs. With the usual 2 MB, a large transaction would evict and
    /// rewrite the same pages many times.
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

impl Deref for WriteTransaction<'_> {
    type Target = DatabaseTransaction;

    fn deref(&self) -> &DatabaseTransaction {
        &self.transaction
    }
}
