//! Gives `users` a rowid on SQLite. It changes nothing on other databases.
//!
//! A table without a rowid keeps only about 1,000 bytes of a row in its page. The record of a user who is online is
//! longer, so each took an overflow page of 4 KB to itself, and writing those was half the cost of a join.

use sea_orm_migration::{
    prelude::*,
    sea_orm::{DbBackend, Statement},
};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if manager.get_database_backend() != DbBackend::Sqlite {
            return Ok(());
        }
        let db = manager.get_connection();
        let schema = "SELECT sql FROM sqlite_master WHERE tbl_name = 'users' AND sql NOT NULL ORDER BY type <> 'table'";
        let schema = db.query_all_raw(Statement::from_string(DbBackend::Sqlite, schema)).await?;
        let schema = schema.iter().map(|row| row.try_get_by_index(0)).collect::<Result<Vec<String>, _>>()?;
        let Some((table, indexes)) = schema.split_first() else { return Ok(()) };
        // The table is not renamed, since that would also change any view that an operator has on it.
        db.execute_unprepared("CREATE TEMP TABLE old_users AS SELECT * FROM users; DROP TABLE users").await?;
        db.execute_unprepared(&table.replace("WITHOUT ROWID", "")).await?;
        db.execute_unprepared("INSERT INTO users SELECT * FROM old_users; DROP TABLE old_users").await?;
        for index in indexes {
            db.execute_unprepared(index).await?;
        }
        Ok(())
    }
}
