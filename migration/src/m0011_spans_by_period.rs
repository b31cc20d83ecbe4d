//! On MySQL, an index that finds a period's spans.
//!
//! The other databases find them as a range of the primary key. MySQL cannot use a range that depends on another
//! table's row, so for each period it would read its user's whole history.

use sea_orm_migration::{prelude::*, sea_orm::DbBackend};

const NAME: &str = "spans_by_period_department_position";

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if manager.get_database_backend() != DbBackend::MySql || manager.has_index("spans", NAME).await? {
            return Ok(());
        }
        let index = Index::create().name(NAME).table("spans").col("period").col("department").col("position").take();
        manager.create_index(index).await
    }
}
