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
    connect::{PATIENCE, connect, options, writing},
    error::{Error, Result},
    migrate::migrate,
};
use crate::history::feed::cursor::Head;

pub struct History {
    writer: DatabaseConnection,
    write_lock: Mutex<()>,
    /// For lists and reports, which may be slow.
    pub(in crate::history) reader: DatabaseConnection,
    /// For the short reads that a joining user waits for.
    pub(in crate::history) lookup: DatabaseConnection,
    /// For the short reads that the public causes.
    pub(in crate::history) crowd: DatabaseConnection,
    /// The zone of new spaces.
    pub(in crate::history) timezone: TimeZone,
    reachable: AtomicBool,
    pub(in crate::history) head: Head,
}

/// A transaction that is the only writer, on any node, until it ends.
pub struct WriteTransaction<'a> {
    transaction: DatabaseTransaction,
    _guard: MutexGuard<'a, ()>,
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
            write_lock: Mutex::new(()),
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

    pub(in crate::history) fn set_reachable(&self, reachable: bool) {
        self.reachable.store(reachable, Ordering::Relaxed);
    }

    /// A reading transaction that sees one moment, so that a span which ends meanwhile is counted exactly once.
    pub(in crate::history) async fn snapshot(&self) -> Result<DatabaseTransaction> {
        let sqlite = self.reader.get_database_backend() == DbBackend::Sqlite;
        Ok(self.reader.begin_with_config((!sqlite).then_some(IsolationLevel::RepeatableRead), None).await?)
    }

    pub(in crate::history) async fn begin_write(&self) -> Result<WriteTransaction<'_>> {
        let guard = tokio::time::timeout(PATIENCE, self.write_lock.lock()).await.map_err(|_| Error::Busy)?;
        let transaction = self.writer.begin().await?;
        counter::Entity::update_many()
            .col_expr(counter::Column::Value, Expr::col(counter::Column::Value).add(1))
            .filter(counter::Column::Name.eq("writes"))
            .exec(&transaction)
            .await?;
        Ok(WriteTransaction { transaction, _guard: guard })
    }

    /// Copies a SQLite database as of one moment into `file`, which must be empty, while writers go on.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        let copy =
            Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [(*file.to_string_lossy()).into()]);
        self.reader.execute_raw(copy).await?;
        Ok(())
    }
}

impl WriteTransaction<'_> {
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

impl Deref for WriteTransaction<'_> {
    type Target = DatabaseTransaction;

    fn deref(&self) -> &DatabaseTransaction {
        &self.transaction
    }
}
