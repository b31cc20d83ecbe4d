//! With each sign of life, how long the node is sure that history has missed nothing.

use sea_orm_migration::{prelude::*, schema::big_integer_null};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        Dialect::of(manager).await?.add_column("nodes", big_integer_null("watched_until")).await
    }
}
