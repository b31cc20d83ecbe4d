//! The log of what the ClickHouse mirror has yet to be given.

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, integer},
};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let columns = [
            big_integer("version"),
            sql.id("space"),
            big_integer("noted_at"),
            integer("first_date"),
            integer("weight"),
            sql.text("work"),
        ];
        sql.create("unmirrored", columns, &["version"], &[&["space", "first_date"]]).await
    }
}
