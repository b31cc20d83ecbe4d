//! Makes a view smaller: a visitor's record moves into their latest visit, and views lose an index.

use sea_orm_migration::prelude::*;

use crate::dialect::Dialect;

const UNUSED_INDEX: &str = "views_by_space_ended_at_started_at";
/// A record goes to each visit that ended within a day of its last change. `dormant_since` is the largest number for
/// a visitor who is online, and so is the end of an open visit.
const MOVE_RECORDS: &str = "UPDATE visits SET record = (\
    SELECT visitors.record FROM visitors WHERE visitors.id = visits.visitor AND visitors.space = visits.space \
    AND visitors.dormant_since - 86400000 <= visits.ended_at\
) WHERE visitor IN (SELECT id FROM visitors)";

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    /// MySQL cannot roll a migration back, so each step checks whether it was done already.
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if !manager.has_column("visits", "record").await? {
            let record = Dialect::of(manager).await?.optional_text("record");
            manager.alter_table(Table::alter().table("visits").add_column(record).take()).await?;
        }
        if manager.has_table("visitors").await? {
            manager.get_connection().execute_unprepared(MOVE_RECORDS).await?;
            manager.drop_table(Table::drop().table("visitors").take()).await?;
        }
        if manager.has_index("views", UNUSED_INDEX).await? {
            manager.drop_index(Index::drop().name(UNUSED_INDEX).table("views").to_owned()).await?;
        }
        Ok(())
    }
}
