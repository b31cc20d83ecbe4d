//! What must outlive a deletion: erasures' tombstones, and where deleted departments were in the tree.

use sea_orm_migration::{prelude::*, schema::big_integer};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let tombstones = [sql.id("key_hash"), sql.id("space_hash"), big_integer("version"), big_integer("erased_at")];
        sql.create("tombstones", tombstones, &["key_hash"], &[&["space_hash"]]).await?;
        sql.create("former_departments", ["space", "id", "parent"].map(|name| sql.id(name)), &["space", "id"], &[])
            .await
    }
}
