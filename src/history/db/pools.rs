//! The options of the pools that a node keeps open, as each database needs them.

use std::{sync::Arc, time::Duration};

use sea_orm::{
    ConnectOptions,
    sqlx::{
        self, Connection, Executor, MySql, Row,
        pool::PoolOptions,
        sqlite::{SqliteJournalMode, SqliteSynchronous},
    },
};
use tokio::time::timeout;

use super::{
    connect::{WAIT_TIMEOUT, for_postgres},
    guard::Guard,
    statement_limit::ASK_MYSQL,
};

/// A connection that has been idle for this long is pinged before it is used.
const PING_AFTER: Duration = Duration::from_secs(1);
/// Half of [`WAIT_TIMEOUT`], which leaves time to open another connection.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// In session mode, an idle connection keeps one of the pooler's few from its other clients.
const IDLE_BEHIND_POOLER: Duration = Duration::from_secs(3);
/// After this long, a connection for reports goes back to a pooler, which gives it to whoever has waited longest. It takes
/// up to twice as long if it is idle, which still leaves a joining user's read time to finish.
const TURN_BEHIND_POOLER: Duration = Duration::from_millis(400);

/// For each write transaction on PostgreSQL. The first three limit its wait for the write lock, and close its connection
/// if it goes idle or stops taking an answer, so that a frozen node or a stuck pooler cannot block the others. For
/// `enable_sort`, see `per_user.rs`. A sort that remains then looks so costly that it would be compiled, were `jit` on.
pub const WRITER_SETTINGS: &str = "SET LOCAL lock_timeout = '4s'; SET LOCAL idle_in_transaction_session_timeout = '5s'; \
    SET LOCAL tcp_user_timeout = '10s'; SET LOCAL enable_sort = off; SET LOCAL jit = off";

/// What a pool is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Reader,
    /// On SQLite, a commit returns before it is on disk.
    Writer,
    /// On SQLite, a commit returns once it is on disk, together with all earlier commits.
    SyncedWriter,
}

pub fn pool(url: &str, connections: u32, role: Role, guard: &Arc<Guard>) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    let synchronous = if role == Role::SyncedWriter { SqliteSynchronous::Full } else { SqliteSynchronous::Normal };
    options
        .max_connections(connections)
        .acquire_timeout(WAIT_TIMEOUT)
        .test_before_acquire(false)
        .sqlx_logging(false)
        .map_sqlx_sqlite_opts(move |sqlite| {
            sqlite
                .create_if_missing(false)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(synchronous)
                .busy_timeout(WAIT_TIMEOUT)
                // sqlx reads rows on a worker thread. With the default buffer, that thread would block every 50 rows.
                .row_buffer_size(1024)
        });
    // `temp_store`: a multi-row statement saves the pages that it changes in case it must roll back, by default to a
    // file. `wal_autocheckpoint`: with a 16 MB log, a page that every batch changes is copied to the database less
    // often. `journal_size_limit`: the log shrinks back after an import. `busy_timeout`: a writer asks for the write
    // lock again and again, because SQLite's own wait looks only every 100 ms and would miss the pause after a slice.
    let journal = "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864; \
                   PRAGMA busy_timeout = 3";
    options.map_sqlx_sqlite_pool_opts(move |pool| set_up_writer(pool, role, journal));
    let behind_pooler = guard.behind_pooler;
    options.map_sqlx_postgres_opts(move |postgres| for_postgres(postgres, behind_pooler));
    if behind_pooler {
        options.idle_timeout(IDLE_BEHIND_POOLER).connect_lazy(role == Role::Reader);
    }
    let shared = guard.clone();
    options.map_sqlx_postgres_pool_opts(move |pool| {
        let guard = shared.clone();
        let pool = pool.after_connect(move |connection, _| {
            follow_writer(&guard, role);
            Box::pin(async move {
                // A plan that PostgreSQL kept from when a table was tiny would scan it for each user of a rush. Behind a
                // pooler no statement is kept, and so no plan.
                if !behind_pooler {
                    connection.execute("SET plan_cache_mode = force_custom_plan").await?;
                }
                Ok(())
            })
        });
        checked(pool, role, shared.clone())
    });
    let shared = guard.clone();
    options.map_sqlx_mysql_pool_opts(move |pool| {
        checked(set_up_mysql_writer(pool, role, shared.clone()), role, shared.clone())
    });
    options
}

/// The pool for lists and reports. It is the largest, so behind a pooler it could leave no connection for the others.
pub fn report_pool(url: &str, guard: &Arc<Guard>) -> ConnectOptions {
    let mut options = pool(url, 8, Role::Reader, guard);
    if guard.behind_pooler {
        options.max_lifetime(TURN_BEHIND_POOLER);
    }
    options
}

/// A writer's new connection may lead to a new primary, and older readers would still see the old one.
fn follow_writer(guard: &Guard, role: Role) {
    if role != Role::Reader {
        guard.retire_readers();
    }
}

/// Sets the same limits as [`WRITER_SETTINGS`]. Each connection asks for the limit on statements, since a restart or a failover may have changed it.
fn set_up_mysql_writer(pool: PoolOptions<MySql>, role: Role, guard: Arc<Guard>) -> PoolOptions<MySql> {
    if role == Role::Reader {
        return pool;
    }
    pool.after_connect(move |connection, _| {
        follow_writer(&guard, role);
        let guard = guard.clone();
        Box::pin(async move {
            let limits =
                "SET innodb_lock_wait_timeout = 4, wait_timeout = 5, net_read_timeout = 10, net_write_timeout = 10";
            connection.execute(limits).await?;
            guard.statement_limit.set(connection.fetch_one(ASK_MYSQL).await?.try_get(0)?);
            Ok(())
        })
    })
}

fn set_up_writer<DB: sqlx::Database>(pool: PoolOptions<DB>, role: Role, sql: &'static str) -> PoolOptions<DB>
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
{
    if role == Role::Reader {
        return pool;
    }
    pool.after_connect(move |connection, _| Box::pin(async move { connection.execute(sql).await.map(drop) }))
}

/// Makes a pool drop the connections that `guard` has retired, and those that hang. sqlx's own pings have no time
/// limit, so a connection whose server has vanished would keep its place in the pool for ever.
fn checked<DB: sqlx::Database>(pool: PoolOptions<DB>, role: Role, guard: Arc<Guard>) -> PoolOptions<DB> {
    // A reader that was given up may only be busy with its last query, which says nothing about other connections.
    let told_on_release = (role != Role::Reader).then(|| guard.clone());
    let pool = pool.before_acquire(move |connection, about| {
        let (retired, guard) = (guard.is_retired(about.age, role != Role::Reader), guard.clone());
        Box::pin(async move {
            if !retired && about.idle_for >= PING_AFTER {
                ping(connection, Some(guard)).await?;
            }
            Ok(!retired)
        })
    });
    pool.after_release(move |connection, _| {
        let guard = told_on_release.clone();
        Box::pin(async move { ping(connection, guard).await.map(|()| true) })
    })
}

/// `guard` is told if no answer comes.
async fn ping(connection: &mut impl Connection, guard: Option<Arc<Guard>>) -> sqlx::Result<()> {
    let answer = timeout(PING_TIMEOUT, connection.ping()).await;
    if let Some(guard) = guard.filter(|_| answer.is_err()) {
        guard.note_silence();
    }
    answer.map_err(std::io::Error::from)?
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use sea_orm::ConnectionTrait;

    use crate::{
        history::db::{database::History, error::Result},
        test_services::database::Database,
    };

    #[tokio::test]
    async fn readers_follow_the_writer_to_a_new_connection() -> Result<()> {
        let Some(database) = Database::postgres() else { return Ok(()) };
        let history = History::create(&database.fresh_url(), TimeZone::UTC).await?;
        // Only connections that are made from now on have this setting.
        history.lookup.execute_unprepared("ALTER ROLE postgres SET rollcall.is_new = 'yes'").await?;
        let is_new = async || history.reader.execute_unprepared("SHOW rollcall.is_new").await.is_ok();
        history.guard.retire_writers();
        history.begin_write().await?.commit().await?;
        assert!(is_new().await);
        Ok(())
    }
}
