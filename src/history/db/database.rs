//! The connection pools, and the transactions that read and write through them.

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::TryFutureExt;
use jiff::tz::TimeZone;
use rollcall_entity::{counter, space};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, IsolationLevel, QueryFilter, QuerySelect,
    sea_query::Expr,
};
use tokio::{
    sync::{Mutex, MutexGuard},
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    connect::{WAIT_TIMEOUT, connect},
    error::{Error, Result, is_sqlite_busy},
    guard::{Guard, Pool, Transaction},
    migrate::check_current,
    nodes::{is_write_lock_free, live_store},
    pools::{Role, WRITER_SETTINGS, pool, report_pool},
    single::{self, is_behind_pooler},
    sqlite_file::{self, SqliteFile},
};
use crate::history::{feed::cursor::Head, partitions::maker::PartitionMaker};

/// The longest that one statement may take before its connection counts as hung: a short read, a report's, and a write
/// such as the erasure of a large space. A writer that hangs is found sooner, by the writers that wait for it.
const SHORT_READ_LIMIT: Duration = Duration::from_secs(10);
const LONG_READ_LIMIT: Duration = Duration::from_secs(600);
const WRITE_LIMIT: Duration = Duration::from_secs(86_400);
/// How long to wait for a query that only tests the database.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// The SQL database. Each kind of read has a pool of its own, so that one kind cannot starve another.
pub struct History {
    writer: Pool,
    /// The same as `writer`, except on SQLite.
    unsynced_writer: Pool,
    /// Queues this node's writers. The lock on the `counters` row then excludes those of other nodes.
    pub(super) write_lock: Mutex<()>,
    /// Held through each [slice](super::slices) of long work, and the pause after it.
    pub(super) slice_lock: Mutex<()>,
    /// When `write_lock` was last taken.
    locked_at: parking_lot::Mutex<Instant>,
    /// For lists and reports, which may be slow.
    pub(in crate::history) reader: Pool,
    /// For the short reads that a joining user waits for.
    pub(in crate::history) lookup: Pool,
    /// For the short reads that unauthenticated requests cause, such as a site visitor's.
    pub(in crate::history) public: Pool,
    pub(in crate::history) guard: Arc<Guard>,
    /// The time zone that a new space starts with.
    pub(in crate::history) timezone: TimeZone,
    write_fault: parking_lot::Mutex<Option<&'static str>>,
    readable: AtomicBool,
    /// The live store for which this node has claimed the database. A command claims none.
    pub(super) claimed: OnceLock<String>,
    displaced: CancellationToken,
    pub(in crate::history) head: Head,
    pub(in crate::history) partitions: PartitionMaker,
}

/// A transaction that holds the write lock: no other can write, on any node, until it ends. Dropping it rolls it back.
pub struct WriteTransaction<'a> {
    transaction: Transaction,
    partitions: &'a PartitionMaker,
    _guard: MutexGuard<'a, ()>,
}

impl History {
    /// Connects. It fails unless the schema is up to date.
    pub async fn open(url: &str, timezone: TimeZone) -> Result<Self> {
        let first = single::open(url).await?;
        let behind_pooler = check_current(&first).and_then(|()| is_behind_pooler(&first)).await;
        first.close().await?;
        let behind_pooler = behind_pooler?;
        let mut file = None;
        if let Some(path) = sqlite_file::path_of(url) {
            // Any pool puts the file in WAL mode, which lasts.
            connect(pool(url, 1, Role::Reader, &Arc::default())).await?.close().await?;
            file = Some(SqliteFile::open(url, path).await?);
        }
        let guard = Arc::new(Guard::new(file, behind_pooler));
        let open = async |connections, role, limit| {
            Result::<_>::Ok(Pool::new(connect(pool(url, connections, role, &guard)).await?, guard.clone(), limit))
        };
        let writer = open(1, Role::SyncedWriter, WRITE_LIMIT).await?;
        let mut schema_writer = None;
        if writer.get_database_backend() == DbBackend::Postgres {
            // One connection to create a partition, and one to drop another meanwhile. Both are rarely needed, and are not
            // kept for long, so that none is left on the old primary after a failover.
            let options =
                pool(url, 2, Role::SyncedWriter, &guard).connect_lazy(true).max_lifetime(WAIT_TIMEOUT).to_owned();
            schema_writer = Some(Pool::new(connect(options).await?, guard.clone(), LONG_READ_LIMIT));
        }
        Ok(Self {
            partitions: PartitionMaker::new(schema_writer),
            unsynced_writer: if guard.file.is_some() {
                open(1, Role::Writer, WRITE_LIMIT).await?
            } else {
                writer.clone()
            },
            writer,
            write_lock: Mutex::new(()),
            slice_lock: Mutex::new(()),
            locked_at: Instant::now().into(),
            reader: Pool::new(connect(report_pool(url, &guard)).await?, guard.clone(), LONG_READ_LIMIT),
            lookup: open(2, Role::Reader, SHORT_READ_LIMIT).await?,
            public: open(2, Role::Reader, SHORT_READ_LIMIT).await?,
            guard,
            timezone,
            write_fault: None.into(),
            readable: AtomicBool::new(true),
            claimed: OnceLock::new(),
            displaced: CancellationToken::new(),
            head: Head::default(),
        })
    }

    #[cfg(test)]
    pub async fn create(url: &str, timezone: TimeZone) -> Result<Self> {
        super::migrate::migrate(url).await?;
        Self::open(url, timezone).await
    }

    /// For when a thread has ended: a connection that it opened no longer works, wherever it is used.
    pub fn replace_connections(&self) {
        self.guard.retire_all();
    }

    /// Closes the pools, which lets SQLite checkpoint its write-ahead log into the database file.
    pub async fn close(&self) {
        let pools = [&self.reader, &self.lookup, &self.public, &self.unsynced_writer, &self.writer];
        for pool in pools.into_iter().chain(&self.partitions.pool) {
            if let Err(error) = pool.close().await {
                tracing::debug!(%error, "a database connection did not close cleanly");
            }
        }
        if let Some(file) = &self.guard.file {
            file.close().await;
        }
    }

    /// Why changes do not reach the database, if they do not. This stays current even on an idle node, which writes a
    /// sign of life every two seconds.
    pub fn fault(&self) -> Option<&'static str> {
        self.guard.file.as_ref().and_then(SqliteFile::fault).or(*self.write_fault.lock())
    }

    /// Whether the latest batch of changes reached the database.
    pub fn is_writable(&self) -> bool {
        self.write_fault.lock().is_none()
    }

    /// Whether a read is worth waiting for. A database that is locked, read-only or full can still be read.
    pub fn is_readable(&self) -> bool {
        self.readable.load(Ordering::Relaxed)
    }

    /// Resolves once a node with another live store has taken the database. This node can then write no more.
    pub async fn displaced(&self) {
        self.displaced.cancelled().await;
    }

    /// Notes how the writing of a batch went.
    pub(in crate::history) async fn note_batch(&self, written: &Result<()>) {
        let fault = match written {
            Err(Error::Away(_)) => Some("the database is unavailable"),
            Err(Error::DiskFull(_)) => Some("the database's disk is full"),
            _ => None,
        };
        *self.write_fault.lock() = fault;
        if let Some(file) = &self.guard.file {
            file.rescue().await;
        }
        let probe = space::Entity::find().select_only().column(space::Column::Id).into_tuple::<String>();
        let readable = fault.is_none() || matches!(timeout(PROBE_TIMEOUT, probe.one(&self.lookup)).await, Ok(Ok(_)));
        self.readable.store(readable, Ordering::Relaxed);
    }

    /// Begins a read transaction whose queries all see the same state. Without it, a span that ended between two
    /// queries could be counted twice or not at all.
    pub(in crate::history) async fn snapshot(&self) -> Result<Transaction> {
        let sqlite = self.reader.get_database_backend() == DbBackend::Sqlite;
        Ok(self.reader.begin((!sqlite).then_some(IsolationLevel::RepeatableRead)).await?)
    }

    /// Begins a transaction and takes the write lock. Fails with [`Error::Busy`] if another writer holds it too long.
    /// Once committed, it survives a power cut.
    pub(in crate::history) async fn begin_write(&self) -> Result<WriteTransaction<'_>> {
        self.begin_on(&self.writer).await
    }

    /// Like [`Self::begin_write`], for frequent work that nobody is told is done. On SQLite its commit does not wait
    /// for the disk, so a power cut may undo it.
    pub(in crate::history) async fn begin_unsynced_write(&self) -> Result<WriteTransaction<'_>> {
        self.begin_on(&self.unsynced_writer).await
    }

    /// Makes all that has been committed so far survive a power cut.
    pub async fn sync_to_disk(&self) -> Result<()> {
        if self.guard.file.is_some() { self.begin_write().await?.commit().await } else { Ok(()) }
    }

    async fn begin_on(&self, writer: &Pool) -> Result<WriteTransaction<'_>> {
        let Ok(guard) = timeout(WAIT_TIMEOUT, self.write_lock.lock()).await else {
            Box::pin(self.interrupt_hung_writer()).await;
            return Err(Error::Busy);
        };
        *self.locked_at.lock() = Instant::now();
        let transaction = self.lock_counter(writer).await.inspect_err(|error| {
            if !matches!(error, Error::Busy) {
                // A connection that was made while the database was read-only stays so.
                self.guard.retire_writers();
            }
        })?;
        if let Some(mine) = self.claimed.get()
            && live_store(&transaction).await?.as_ref() != Some(mine)
        {
            self.displaced.cancel();
            return Err(Error::Away("another node has taken it over".into()));
        }
        Ok(WriteTransaction { transaction, partitions: &self.partitions, _guard: guard })
    }

    async fn lock_counter(&self, writer: &Pool) -> Result<Transaction> {
        let began = Instant::now();
        loop {
            let transaction = writer.begin_with(WRITER_SETTINGS).await?;
            let lock = counter::Entity::update_many()
                .col_expr(counter::Column::Value, Expr::col(counter::Column::Value).add(1))
                .filter(counter::Column::Name.eq("writes"));
            match lock.exec(&transaction).await {
                Ok(_) => return Ok(transaction),
                Err(error) if is_sqlite_busy(&error) && began.elapsed() < WAIT_TIMEOUT => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// A long write holds both this node's lock and the database's. If the database's is free, the server has given
    /// the writer's connection up, and its answer will never come.
    async fn interrupt_hung_writer(&self) {
        let locked_at = *self.locked_at.lock();
        // Until then, it may still be waiting for a connection and for the lock.
        if locked_at.elapsed() > 2 * WAIT_TIMEOUT
            && timeout(WAIT_TIMEOUT, is_write_lock_free(&self.lookup)).await == Ok(true)
            && *self.locked_at.lock() == locked_at
            && self.write_lock.try_lock().is_err()
        {
            tracing::warn!("a database connection hangs, so all are replaced");
            self.guard.interrupt();
        }
    }
}

impl WriteTransaction<'_> {
    pub(in crate::history) fn partitions(&self) -> &PartitionMaker {
        self.partitions
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.transaction.commit().await?)
    }
}

impl Deref for WriteTransaction<'_> {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.transaction
    }
}

#[cfg(test)]
mod tests {
    use sea_orm::Statement;

    use super::*;

    #[tokio::test]
    async fn only_unsynced_writes_do_not_wait_for_the_disk() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let history = History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
        let level = async |transaction: WriteTransaction<'_>| {
            let row = transaction.query_one_raw(Statement::from_string(DbBackend::Sqlite, "PRAGMA synchronous")).await;
            row.unwrap().unwrap().try_get_by_index::<i32>(0).unwrap()
        };
        let (normal, full) = (1, 2);
        assert_eq!(level(history.begin_write().await?).await, full);
        assert_eq!(level(history.begin_unsynced_write().await?).await, normal);
        Ok(())
    }
}
