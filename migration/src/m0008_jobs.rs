//! Long work that is done in many transactions, and how far it has got.

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, boolean},
};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let jobs = ["id", "turn", "slices"].map(big_integer).into_iter().chain([sql.id("space"), sql.text("task")]);
        sql.create("pending_jobs", jobs, &["id"], &[]).await?;
        let ids = ["space", "first_user", "last_user"].map(|name| sql.id(name));
        let numbers = ["job", "number", "started_at", "ended_at"].map(big_integer);
        let parts = numbers.into_iter().chain(ids).chain([sql.text("content")]);
        sql.create("import_parts", parts, &["job", "number"], &[&["space", "ended_at", "started_at"]]).await?;

        let erasing = boolean("erasing").default(false).take();
        for column in [sql.optional_id("next_timezone"), sql.optional_id("rezoned_through"), erasing] {
            // MySQL cannot roll a migration back, so one that was cut short must be able to run again.
            if !manager.has_column("spaces", column.get_column_name()).await? {
                manager.alter_table(Table::alter().table("spaces").add_column(column).take()).await?;
            }
        }
        Ok(())
    }
}
