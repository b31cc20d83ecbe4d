//! Keeps a bad connection from stopping the node for good.
//!
//! A connection can stay open and yet be useless: it was made while the database was read-only, it leads to the old
//! primary after a failover, or its server has vanished without closing it. So connections can be *retired*, which
//! makes their pools replace them, and statements that hang can be interrupted.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, ExecResult, IsolationLevel,
    QueryResult, Statement, TransactionTrait,
};
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::{error::is_disconnect, sqlite_file::SqliteFile, statement_limit::StatementLimit};

/// How much longer the statements that are under way may take, once another connection has been found silent.
const LIMIT_AFTER_SILENCE: Duration = Duration::from_secs(10);

/// What all the pools of one database share.
#[derive(Default)]
pub struct Guard {
    /// `None` for PostgreSQL and MySQL.
    pub file: Option<SqliteFile>,
    /// Whether a pooler such as PgBouncer may give each transaction another of PostgreSQL's connections.
    pub behind_pooler: bool,
    pub statement_limit: StatementLimit,
    writers_retired_at: Mutex<Option<Instant>>,
    readers_retired_at: Mutex<Option<Instant>>,
    interrupted: Notify,
    silence_found: Notify,
    #[cfg(test)]
    pub cost: Mutex<Cost>,
}

/// What has been asked of the database, for tests that count it.
#[cfg(test)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub statements: u64,
    /// Read or written.
    pub rows: u64,
}

impl Guard {
    #[cfg(test)]
    fn count(&self, rows: u64) {
        let mut cost = self.cost.lock();
        *cost = Cost { statements: cost.statements + 1, rows: cost.rows + rows };
    }

    #[cfg(not(test))]
    fn count(&self, _rows: u64) {}

    pub fn new(file: Option<SqliteFile>, behind_pooler: bool) -> Self {
        Self { file, behind_pooler, ..Self::default() }
    }

    pub fn retire_writers(&self) {
        *self.writers_retired_at.lock() = Some(Instant::now());
    }

    pub fn retire_readers(&self) {
        *self.readers_retired_at.lock() = Some(Instant::now());
    }

    pub fn retire_all(&self) {
        self.retire_writers();
        self.retire_readers();
    }

    /// Retires every connection, and makes every statement that is waiting for a server fail.
    pub fn interrupt(&self) {
        self.retire_all();
        self.interrupted.notify_waiters();
    }

    /// A connection has not answered a ping. Others may have gone silent with it, so all are retired, and statements
    /// that are under way get only [`LIMIT_AFTER_SILENCE`] more. Otherwise a job would wait as long as a report may.
    pub fn note_silence(&self) {
        self.retire_writers();
        self.retire_readers();
        self.silence_found.notify_waiters();
    }

    /// Whether a connection that was opened `age` ago must be replaced.
    pub fn is_retired(&self, age: Duration, writer: bool) -> bool {
        let retired_at = if writer { &self.writers_retired_at } else { &self.readers_retired_at };
        retired_at.lock().is_some_and(|at| at.elapsed() < age)
    }
}

/// A pool or a transaction whose statements cannot hang for ever.
#[derive(Clone)]
pub struct Guarded<C> {
    inner: C,
    guard: Arc<Guard>,
    /// The longest that one statement may take on PostgreSQL or MySQL.
    limit: Duration,
    /// `None` for a transaction. Each statement of a pool first checks that the SQLite file is still there, which a
    /// transaction does when it begins.
    pool: Option<DatabaseConnection>,
}

pub type Pool = Guarded<DatabaseConnection>;
pub type Transaction = Guarded<DatabaseTransaction>;

impl Pool {
    pub fn new(inner: DatabaseConnection, guard: Arc<Guard>, limit: Duration) -> Self {
        Self { pool: Some(inner.clone()), inner, guard, limit }
    }

    pub async fn begin(&self, isolation: Option<IsolationLevel>) -> Result<Transaction, DbErr> {
        let inner = self.run_repeatable(isolation, |isolation| self.inner.begin_with_config(isolation, None)).await?;
        Ok(Guarded { inner, guard: self.guard.clone(), limit: self.limit, pool: None })
    }

    /// Begins a transaction with `settings`, which are PostgreSQL's `SET LOCAL`s. Unlike a connection's settings, those
    /// also hold behind a pooler, and reach none of its other clients.
    pub async fn begin_with(&self, settings: &str) -> Result<Transaction, DbErr> {
        let transaction = self.begin(None).await?;
        if transaction.get_database_backend() == DbBackend::Postgres {
            transaction.execute_unprepared(settings).await?;
        }
        Ok(transaction)
    }

    pub fn with_limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    pub async fn close(&self) -> Result<(), DbErr> {
        self.inner.close_by_ref().await
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<(), DbErr> {
        let Self { inner, guard, limit, .. } = self;
        // The file is checked afterwards too: a commit to a file that has just been deleted must not count.
        run(&guard, limit, inner.commit()).await?;
        check_file(&guard)
    }
}

impl<C> Guarded<C> {
    /// For statements that may rightly take any time, such as a migration's.
    pub fn without_limit(&self) -> &C {
        &self.inner
    }

    async fn run<T>(&self, statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
        if self.pool.is_some() {
            check_file(&self.guard)?;
        }
        run(&self.guard, self.limit, statement).await
    }

    /// For what is safe to do twice. A pool learns that the server has closed its connections only by using one, so it
    /// then replaces them all and tries again.
    async fn run_repeatable<I: Clone, T, F>(&self, input: I, statement: impl Fn(I) -> F) -> Result<T, DbErr>
    where
        F: Future<Output = Result<T, DbErr>>,
    {
        if self.pool.is_some() && self.guard.file.is_none() {
            match self.run(statement(input.clone())).await {
                Err(error) if is_disconnect(&error) => self.guard.retire_all(),
                done => return done,
            }
        }
        self.run(statement(input)).await
    }
}

fn check_file(guard: &Guard) -> Result<(), DbErr> {
    guard.file.as_ref().and_then(SqliteFile::fault).map_or(Ok(()), |fault| Err(DbErr::Custom(fault.into())))
}

async fn run<T>(guard: &Guard, limit: Duration, statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    if guard.file.is_some() {
        return statement.await;
    }
    let hangs = || Err(DbErr::Custom("the connection does not answer".into()));
    let silent_too = async {
        guard.silence_found.notified().await;
        sleep(LIMIT_AFTER_SILENCE).await;
    };
    tokio::select! {
        biased;
        () = guard.interrupted.notified() => hangs(),
        done = statement => done,
        () = sleep(limit) => {
            Err(DbErr::Custom(format!("no answer came in {limit:?}; the connection hangs, or another has locked a table")))
        }
        () = silent_too => hangs(),
    }
}

/// Sends one statement. The driver prepares it and runs it in two round trips, and only a transaction keeps a pooler
/// from giving those to different connections.
macro_rules! send {
    ($guarded:ident.$method:ident($statement:expr)) => {
        async move {
            let Some(pool) = $guarded.pool.as_ref().filter(|_| $guarded.guard.behind_pooler) else {
                return $guarded.inner.$method($statement).await;
            };
            let transaction = pool.begin().await?;
            let answer = transaction.$method($statement).await?;
            transaction.commit().await.map(|()| answer)
        }
    };
}

#[async_trait]
impl<C: ConnectionTrait> ConnectionTrait for Guarded<C> {
    fn get_database_backend(&self) -> DbBackend {
        self.inner.get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.guard.statement_limit.check(&statement)?;
        self.run(send!(self.execute_raw(statement))).await.inspect(|done| self.guard.count(done.rows_affected()))
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.run(self.inner.execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.guard.statement_limit.check(&statement)?;
        let row = self.run_repeatable(statement, |statement| send!(self.query_one_raw(statement))).await;
        row.inspect(|_| self.guard.count(1))
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.guard.statement_limit.check(&statement)?;
        let rows = self.run_repeatable(statement, |statement| send!(self.query_all_raw(statement))).await;
        rows.inspect(|rows| self.guard.count(rows.len() as u64))
    }
}
