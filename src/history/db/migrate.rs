//! Migrates under a lock, so that nodes that start together do it once.

use rollcall_migration::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DbBackend, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};

use super::error::Result;

/// `db` has one connection, and closing it releases the lock.
pub async fn migrate(db: DatabaseConnection) -> Result<()> {
    match db.get_database_backend() {
        DbBackend::Postgres => {
            db.execute_unprepared("SELECT pg_advisory_lock(hashtext('rollcall'))").await?;
            Migrator::up(&db, None).await?;
        }
        DbBackend::MySql => {
            // A lock's name is the whole server's, and has at most 64 characters.
            db.execute_unprepared("SELECT GET_LOCK(LEFT(CONCAT('rollcall.', DATABASE()), 64), 3600)").await?;
            Migrator::up(&db, None).await?;
        }
        // With nothing to do it takes no lock, which a long import may be holding.
        _ if Migrator::get_pending_migrations(&db).await.is_ok_and(|pending| pending.is_empty()) => {}
        _ => {
            let mode = Some(SqliteTransactionMode::Immediate);
            let options = TransactionOptions { sqlite_transaction_mode: mode, ..TransactionOptions::default() };
            let alone = db.begin_with_options(options).await?;
            Migrator::up(&alone, None).await?;
            alone.commit().await?;
        }
    }
    Ok(db.close().await?)
}
