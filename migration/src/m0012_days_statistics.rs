//! Gives SQLite's query planner typical statistics for `days`. It changes nothing on other databases.
//!
//! The primary key has the date before the user. Without statistics, SQLite finds one user's days by reading everyone's
//! for those dates. The figures say how many rows share the first one, two or more columns of an index.

use sea_orm_migration::{prelude::*, sea_orm::DbBackend};

/// Analysing the schema table creates the table of statistics, and reads nothing else.
const STATISTICS: &str = "ANALYZE sqlite_master; \
    DELETE FROM sqlite_stat1 WHERE tbl = 'days'; \
    INSERT INTO sqlite_stat1 VALUES \
        ('days', 'days', '2500000 2500000 10000 1 1 1'), \
        ('days', 'days_by_space_user_date', '2500000 2500000 250 1')";

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if manager.get_database_backend() == DbBackend::Sqlite {
            manager.get_connection().execute_unprepared(STATISTICS).await?;
        }
        Ok(())
    }
}
