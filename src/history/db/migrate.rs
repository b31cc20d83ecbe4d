//! Brings the schema up to date, unless that would harm another program or a running node.

use rollcall_entity::{
    access_key, alert, alerted_user, assignment, audit_entry, correction, counter, curve, event, former_department,
    import, import_part, lease, pending_job, period, position, schedule, session, shift, site_day, span, tombstone,
    unmirrored, unsaved, user, view, webhook,
};
use rollcall_migration::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DbBackend, EntityTrait, QuerySelect, QueryTrait, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
    sea_query::{Query, SelectStatement},
};

use super::{
    error::{Error, Result},
    guard::Pool,
    migration_lock::with_migration_lock,
    nodes::{is_any_alive, is_write_lock_free},
    single,
    sql::{first_column, one_value},
    sqlite_file,
};
use crate::{
    clock::Clock,
    history::partitions::{catalog, conversion::convert, layout::TABLES},
};

/// How many migrations release 0.1 has. Its nodes drop the queue entries that they cannot parse, so they must never
/// run beside a later version.
const MIGRATIONS_OF_0_1: usize = 4;
/// A migration may take any time, but not wait for ever for a table that another connection has locked.
const POSTGRES_LIMITS: &str = "SET LOCAL lock_timeout = '60s'; SET LOCAL statement_timeout = 0";
const MYSQL_LIMITS: &str = "SET lock_wait_timeout = 60";

/// The tables that each migration creates, each with a query that names its columns.
fn tables_by_migration() -> Vec<Vec<(&'static str, SelectStatement)>> {
    fn table<E: EntityTrait>(entity: E) -> (&'static str, SelectStatement) {
        (entity.table_name(), E::find().limit(0).into_query())
    }
    macro_rules! tables {
        ($($module:ident),*) => { vec![$(table($module::Entity)),*] };
    }
    // Later migrations change these tables, so no entity has their first columns.
    let first = |name: &'static str, columns: &[&'static str]| {
        (name, Query::select().columns(columns.iter().copied()).from(name).limit(0).take())
    };
    let changed = vec![
        first("spaces", &["id", "sealed_at", "sessions_since"]),
        first("days", &["space", "date", "user", "status_ms", "first_online_at"]),
        first("months", &["space", "date", "user", "status_ms", "dates"]),
        first("departments", &["space", "id", "name", "parent"]),
        first("nodes", &["id", "alive_at"]),
    ];
    let of_visitors = vec![
        first("visitors", &["id", "space", "record_version", "dormant_since", "record"]),
        first("visits", &["id", "space", "visitor", "started_at", "ended_at", "version", "end_reason", "marks"]),
    ];
    vec![
        [changed, tables![user, position, period, span, session, counter]].concat(),
        [of_visitors, tables![view, site_day, curve]].concat(),
        tables![event, webhook, alert, lease],
        tables![unmirrored],
        tables![tombstone, former_department],
        tables![unsaved],
        tables![],
        tables![pending_job, import_part],
        tables![],
        vec![first("unit_totals", &["space", "monthly", "date", "status_ms", "day_rows"])],
        tables![],
        tables![],
        tables![access_key, audit_entry],
        tables![correction, import],
        tables![assignment],
        tables![],
        tables![shift, alerted_user, schedule],
    ]
}

/// Creates the database's tables, or brings them up to date.
pub async fn migrate(url: &str) -> Result<()> {
    with_migration_lock(url, migrate_with_lock_held(url)).await
}

pub async fn migrate_with_lock_held(url: &str) -> Result<()> {
    if let Some(path) = sqlite_file::path_of(url) {
        sqlite_file::create(&path)?;
    }
    let db = single::open(url).await?;
    let migrated = match db.get_database_backend() {
        DbBackend::Sqlite => migrate_sqlite(db.without_limit()).await,
        _ => migrate_server(&db).await,
    };
    db.close().await?;
    migrated
}

/// Migrates a PostgreSQL database, and partitions the tables that are not partitioned yet, each in one transaction.
/// `converted` is told each one's name and number of rows. A node that starts meanwhile waits for the lock.
pub async fn partition(url: &str, mut converted: impl FnMut(&str, u64)) -> Result<()> {
    if !url.starts_with("postgres") {
        return Err(Error::Invalid("only PostgreSQL's tables are partitioned".into()));
    }
    let work = async {
        let db = single::open(url).await?;
        migrate_server(&db).await?;
        let partitioned = catalog::read(&db).await?;
        let left = Vec::from_iter(TABLES.into_iter().filter(|table| !partitioned.contains_key(table)));
        if !left.is_empty() && (is_any_alive(&db).await? || !is_write_lock_free(&db).await) {
            return Err(Error::InUse("a node is running on it; stop all nodes, and then run this again".into()));
        }
        for table in left {
            let transaction = db.begin_with(POSTGRES_LIMITS).await?;
            // The write lock, for a node that was only frozen.
            transaction.execute_unprepared("SELECT FROM counters WHERE name = 'writes' FOR UPDATE").await?;
            let rows = convert(transaction.without_limit(), table, Clock::wall()).await?;
            transaction.commit().await?;
            converted(table.name, rows);
        }
        Ok(db.close().await?)
    };
    with_migration_lock(url, work).await
}

/// Fails unless the schema is this version's. It changes nothing.
pub async fn check_current(db: &Pool) -> Result<()> {
    match applied(db).await? {
        0 => Err(Error::Invalid("it has no tables of Rollcall's; run this with the server's settings".into())),
        applied if applied < Migrator::migrations().len() => Err(Error::Invalid(
            "it is an older version's; use that version, or stop all nodes and run `rollcall migrate`".into(),
        )),
        _ => Ok(()),
    }
}

/// In any other encoding, PostgreSQL would refuse the rows of users whose names it cannot spell.
pub async fn check_encoding(db: &Pool) -> Result<()> {
    if db.get_database_backend() != DbBackend::Postgres {
        return Ok(());
    }
    match &*one_value::<String>(db, "SELECT current_setting('server_encoding')").await? {
        "UTF8" => Ok(()),
        other => Err(Error::Invalid(format!(
            "its encoding is {other}, and Rollcall needs UTF-8; make one with `CREATE DATABASE rollcall ENCODING 'UTF8' \
             LOCALE 'C' TEMPLATE template0`, and move any history there with pg_dump"
        ))),
    }
}

async fn migrate_server(db: &Pool) -> Result<()> {
    check_encoding(db).await?;
    let applied = applied(db).await?;
    if applied == Migrator::migrations().len() {
        return Ok(());
    }
    check_names_are_free(db, applied).await?;
    // During a long import a node writes no sign of life, but holds the write lock.
    if is_of_0_1(applied) && (is_any_alive(db).await? || !is_write_lock_free(db).await) {
        return Err(old_node_is_alive());
    }
    if db.get_database_backend() == DbBackend::MySql {
        db.execute_unprepared(MYSQL_LIMITS).await?;
        return Ok(Migrator::up(db.without_limit(), None).await?);
    }
    let transaction = db.begin_with(POSTGRES_LIMITS).await?;
    Migrator::up(transaction.without_limit(), None).await?;
    // A new database starts partitioned.
    for table in TABLES.into_iter().filter(|_| applied == 0) {
        convert(&transaction, table, Clock::wall()).await?;
    }
    Ok(transaction.commit().await?)
}

async fn migrate_sqlite(db: &DatabaseConnection) -> Result<()> {
    // Without the write lock, because a long import may be holding it.
    let snapshot = db.begin().await?;
    let before = applied(&snapshot).await?;
    check_names_are_free(&snapshot, before).await?;
    snapshot.commit().await?;
    if before == Migrator::migrations().len() {
        return Ok(());
    }
    // The signs of life may be those of a new node that started with this one, and has migrated meanwhile.
    if is_of_0_1(before) && is_any_alive(db).await? && applied(db).await? == before {
        return Err(old_node_is_alive());
    }
    let mode = Some(SqliteTransactionMode::Immediate);
    let options = TransactionOptions { sqlite_transaction_mode: mode, ..TransactionOptions::default() };
    let transaction = db.begin_with_options(options).await?;
    Migrator::up(&transaction, None).await?;
    Ok(transaction.commit().await?)
}

fn is_of_0_1(applied: usize) -> bool {
    applied == MIGRATIONS_OF_0_1
}

fn old_node_is_alive() -> Error {
    Error::InUse(
        "a node of Rollcall 0.1 is still running on it, and would lose data beside this version; \
         stop all 0.1 nodes, and then start this one again"
            .into(),
    )
}

/// How many of our migrations the database has had. Fails if it has had any other.
pub async fn applied(db: &impl ConnectionTrait) -> Result<usize> {
    let ours = Migrator::migrations();
    if !table_names(db).await?.iter().any(|name| name == "seaql_migrations") {
        return Ok(0);
    }
    let applied = first_column::<String>(db, "SELECT version FROM seaql_migrations").await?;
    match applied.iter().find(|name| ours.iter().all(|migration| migration.name() != *name)) {
        Some(unknown) => Err(Error::InUse(format!(
            "its table `seaql_migrations` lists {unknown:?}, so it belongs to a later version of Rollcall or to \
             another program"
        ))),
        None => Ok(applied.len()),
    }
}

/// Fails if a table that a pending migration creates exists already. The migration would adopt it, and retention and
/// erasure would then delete another program's rows.
async fn check_names_are_free(db: &impl ConnectionTrait, applied: usize) -> Result<()> {
    let (existing, mut taken) = (table_names(db).await?, Vec::new());
    let exists = |table: &str| existing.iter().any(|name| name == table);
    // MySQL cannot roll a migration back, so one that was cut short has left some of its tables.
    let may_be_unfinished = db.get_database_backend() == DbBackend::MySql && exists("seaql_migrations");
    for (migration, tables) in tables_by_migration().iter().enumerate().skip(applied) {
        for (table, all_columns) in tables.iter().filter(|(table, _)| exists(table)) {
            if !(may_be_unfinished && migration == applied && db.query_all(all_columns).await.is_ok()) {
                taken.push(format!("`{table}`"));
            }
        }
    }
    if taken.is_empty() {
        return Ok(());
    }
    Err(Error::InUse(format!(
        "it has tables that Rollcall did not create, with names that Rollcall needs: {}; \
         give Rollcall a database of its own",
        taken.join(", ")
    )))
}

/// The names that a new table cannot take. Those of views are among them.
pub async fn table_names(db: &impl ConnectionTrait) -> Result<Vec<String>> {
    let sql = match db.get_database_backend() {
        DbBackend::Postgres => {
            "SELECT CAST(relname AS text) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace \
             WHERE nspname = current_schema()"
        }
        DbBackend::MySql => {
            "SELECT CAST(table_name AS CHAR) FROM information_schema.tables WHERE table_schema = DATABASE()"
        }
        _ => "SELECT lower(name) FROM sqlite_master",
    };
    first_column::<String>(db, sql).await
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::history::db::connect::{connect, plain};

    #[tokio::test]
    async fn every_migrations_tables_are_listed() -> Result<()> {
        let db = connect(plain("sqlite::memory:")).await?;
        let mut listed = BTreeSet::from(["seaql_migrations".to_owned()]);
        // A migration may also drop a table.
        let mut created = BTreeSet::new();
        for tables in tables_by_migration() {
            Migrator::up(&db, Some(1)).await?;
            listed.extend(tables.iter().map(|(name, _)| name.to_string()));
            let ours = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'";
            created.extend(first_column::<String>(&db, ours).await?);
            assert_eq!(created, listed);
        }
        assert_eq!(applied(&db).await?, Migrator::migrations().len());
        Ok(())
    }
}
