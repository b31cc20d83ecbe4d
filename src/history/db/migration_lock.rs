//! The lock under which the schema changes, so that nodes that start together migrate only once.
//!
//! It has a connection of its own. On PostgreSQL it belongs to a transaction that does nothing else. A lock of the
//! session would stay behind on a pooler's connection, and block every later start.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DbBackend};
use tokio::time::{Instant, sleep};

use super::{
    error::{Error, Result},
    guard::{Pool, Transaction},
    single,
    sql::{first_column, one_value},
};

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TOLD_AFTER: Duration = Duration::from_secs(1);
const TRY_EVERY: Duration = Duration::from_millis(100);

/// A statement that tries to take the lock, and one that finds the connection that has it.
const POSTGRES: [&str; 2] = [
    "SELECT pg_try_advisory_xact_lock(hashtext('rollcall'))::int::bigint",
    "SELECT pid::bigint FROM pg_locks JOIN pg_database ON pg_database.oid = database \
     WHERE locktype = 'advisory' AND objid = hashtext('rollcall')::oid AND granted AND datname = current_database()",
];
/// MySQL's lock names are shared by all databases on the server, and have at most 64 characters.
const MYSQL: [&str; 2] = [
    "SELECT CAST(GET_LOCK(LEFT(CONCAT('rollcall.', DATABASE()), 64), 0) AS SIGNED)",
    "SELECT CAST(IS_USED_LOCK(LEFT(CONCAT('rollcall.', DATABASE()), 64)) AS SIGNED)",
];

/// Does `work` with the lock held. SQLite needs none besides its own.
pub async fn with_migration_lock<T>(url: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    if url.starts_with("sqlite:") {
        return work.await;
    }
    let db = single::open(url).await?;
    let done = async {
        let held = take(&db).await?;
        let done = work.await;
        _ = held.commit().await;
        done
    };
    let done = done.await;
    _ = db.close().await;
    done
}

async fn take(db: &Pool) -> Result<Transaction> {
    let [try_to_take, find_holder] = if db.get_database_backend() == DbBackend::Postgres { POSTGRES } else { MYSQL };
    let (began, mut told) = (Instant::now(), false);
    loop {
        let transaction = db.begin_with("SET LOCAL idle_in_transaction_session_timeout = 0").await?;
        if one_value::<Option<i64>>(&transaction, try_to_take).await? == Some(1) {
            return Ok(transaction);
        }
        let holder = first_column::<Option<i64>>(&transaction, find_holder).await?.pop().flatten();
        transaction.commit().await?;
        let holder = holder.map_or("another connection".into(), |id| format!("the database's connection {id}"));
        if began.elapsed() > LONGEST_WAIT {
            return Err(Error::InUse(format!(
                "{holder} still holds the migration lock after {LONGEST_WAIT:?}; try again \
                 when its `migrate`, `partition` or `copy` is done, or end that connection if none is running"
            )));
        }
        if began.elapsed() > TOLD_AFTER && !std::mem::replace(&mut told, true) {
            tracing::warn!("waiting up to {LONGEST_WAIT:?} for the migration lock, which {holder} holds");
        }
        sleep(TRY_EVERY).await;
    }
}
