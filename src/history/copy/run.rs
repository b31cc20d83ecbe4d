//! Checks both databases, copies, and compares.
//!
//! The target is written in one transaction, which is committed only if the comparison finds no difference. So a copy
//! that fails or is interrupted leaves the target empty, and can be run again.

use std::time::Duration;

use anyhow::{Context, ensure};
use sea_orm::{ConnectionTrait, DbBackend, IsolationLevel};

use super::tables::ALL;
use crate::history::db::{
    error::{Error, Result},
    guard::{Pool, Transaction},
    migrate::{applied, check_current, migrate_with_lock_held, table_names},
    migration_lock::with_migration_lock,
    nodes::is_any_alive,
    single,
    sql::{counter, first_column},
    sqlite_file,
};

const STATEMENT_LIMIT: Duration = Duration::from_secs(3600);
/// Each side's transaction is idle while the other side works. But all nodes are down meanwhile, so neither waits long for
/// a table that another connection has locked.
const POSTGRES_LIMITS: &str = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '10s'";
const MYSQL_LIMITS: &str = "SET lock_wait_timeout = 10, innodb_lock_wait_timeout = 10";

#[derive(Clone, Copy, PartialEq)]
pub enum CopyStage {
    Copying,
    Comparing,
}

pub trait CopyProgress {
    /// The stage begins on a table that has this many rows.
    fn begin(&self, stage: CopyStage, table: &str, rows: u64);
    fn advance(&self, rows: u64);
}

/// Copies the database at `from` to the empty one at `to`, and returns the number of rows.
pub async fn copy(from: &str, to: &str, progress: &impl CopyProgress) -> anyhow::Result<u64> {
    let source = open_source(from).await.context("cannot copy from this database")?;
    let work = async {
        let target = open_target(to).await?;
        let copied = transfer(&source, &target, progress).await.context("the target is left empty");
        target.close().await?;
        Ok(copied)
    };
    let copied = with_migration_lock(to, work).await.context("cannot copy to the target")?;
    source.close().await?;
    copied
}

async fn open_source(url: &str) -> Result<Pool> {
    let db = single::open(url).await?;
    check_current(&db).await?;
    if is_any_alive(&db).await? {
        let cause = "a node is running on it, and the copy would lack what that writes; stop all nodes first";
        return Err(Error::InUse(cause.into()));
    }
    Ok(db.with_limit(STATEMENT_LIMIT))
}

/// Gives the target its tables, unless it has data.
async fn open_target(url: &str) -> Result<Pool> {
    if let Some(path) = sqlite_file::path_of(url) {
        sqlite_file::create(&path)?;
    }
    let db = single::open(url).await?;
    // Tables that no migration of ours has made are another program's, which the migration itself refuses.
    let existing = if applied(&db).await? > 0 { table_names(&db).await? } else { Vec::new() };
    // A migration leaves rows in `counters`.
    for name in ALL.iter().map(|table| table.name()).filter(|name| *name != "counters") {
        let any_row = format!("SELECT 'row' FROM {name} LIMIT 1");
        if existing.iter().any(|table| table == name) && !first_column::<String>(&db, &any_row).await?.is_empty() {
            return Err(Error::InUse(format!(
                "it has data already, in `{name}`; name an empty database, on which no server has been started"
            )));
        }
    }
    migrate_with_lock_held(url).await?;
    Ok(db.with_limit(STATEMENT_LIMIT))
}

async fn transfer(source: &Pool, target: &Pool, progress: &impl CopyProgress) -> anyhow::Result<u64> {
    let (from, to) = (begin(source).await?, begin(target).await?);
    to.execute_unprepared("DELETE FROM counters").await?;
    let advance = |rows| progress.advance(rows);
    let mut counts = Vec::new();
    for table in ALL {
        let rows = table.count(&from).await.with_context(|| format!("cannot read `{}`", table.name()))?;
        counts.push(rows);
        progress.begin(CopyStage::Copying, table.name(), rows);
        table.copy(&from, &to, &advance).await.with_context(|| format!("cannot copy `{}`", table.name()))?;
        // Statistics that call a table empty would mislead the planner once it fills.
        if rows > 0 && to.get_database_backend() == DbBackend::Postgres {
            to.execute_unprepared(&format!("ANALYZE {}", table.name())).await?;
        }
    }
    for (table, rows) in ALL.iter().zip(&counts) {
        progress.begin(CopyStage::Comparing, table.name(), *rows);
        let (original, copy) = tokio::try_join!(table.digest(&from, &|_| ()), table.digest(&to, &advance))?;
        let name = table.name();
        ensure!(original == copy, "`{name}` differs: {} rows in the source, {} in the copy", original.rows, copy.rows);
    }
    // Every write transaction counts itself here.
    let writes = counter(&from, "writes").await?;
    from.commit().await?;
    ensure!(counter(source, "writes").await? == writes, "the source was written to meanwhile; stop all nodes first");
    to.commit().await?;
    Ok(counts.iter().sum())
}

async fn begin(db: &Pool) -> Result<Transaction> {
    let backend = db.get_database_backend();
    let transaction = db.begin((backend != DbBackend::Sqlite).then_some(IsolationLevel::RepeatableRead)).await?;
    match backend {
        DbBackend::Postgres => _ = transaction.execute_unprepared(POSTGRES_LIMITS).await?,
        DbBackend::MySql => _ = transaction.execute_unprepared(MYSQL_LIMITS).await?,
        _ => {}
    }
    Ok(transaction)
}
