//! What each node of a cluster has not been able to tell Redis.

use sea_orm_migration::{prelude::*, schema::big_integer};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        sql.create("unsaved", [sql.id("node"), big_integer("noted_at"), sql.text("facts")], &["node"], &[]).await
    }
}
