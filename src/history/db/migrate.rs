//! Runs the schema migrations under a lock, so that they run only once when several nodes start together.

use rollcall_migration::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DbBackend, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};

use super::error::Result;

/// `db` must be a pool of one connection, because the lock belongs to the connection. Closing it releases the lock.
pub async fn migrate(db: DatabaseConnection) -> Result<()> {
    match db.get_database_backend() {
        DbBackend::Postgres => {
            db.execute_unprepared("SELECT pg_advisory_lock(hashtext('rollcall'))").await?;
            Migrator::up(&db, None).await?;
        }
        DbBackend::MySql => {
            // MySQL's lock names are shared by all databases on the server, and have at most 64 characters.
            db.execute_unprepared("SELECT GET_LOCK(LEFT(CONCAT('rollcall.', DATABASE()), 64), 3600)").await?;
            Migrator::up(&db, None).await?;
        }
        // SQLite: skip the lock if no migration is pending, because a long import may be holding it.
        _ if Migrator::get_pending_migrations(&db).await.is_ok_and(|pending| pending.is_empty()) => {}
        _ => {
            let mode = Some(SqliteTransactionMode::Immediate);
            let options = TransactionOptions { sqlite_transaction_mode: mode, ..TransactionOptions::default() };
            let transaction = db.begin_with_options(options).await?;
            Migrator::up(&transaction, None).await?;
            transaction.commit().await?;
        }
    }
    Ok(db.close().await?)
}
