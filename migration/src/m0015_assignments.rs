//! Assignments, users' skills and capacity, and spaces' policies.

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, big_integer_null, boolean},
};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let columns = (["offer", "space", "id", "user", "channel"].map(|name| sql.id(name)).into_iter())
            .chain(["department", "position", "end_reason"].map(|name| sql.optional_id(name)))
            .chain(["offered_at", "ended_at"].map(big_integer))
            .chain(["accept_by", "accepted_at"].map(big_integer_null));
        let indexes: &[&[_]] =
            &[&["space", "id"], &["space", "user", "ended_at"], &["space", "offered_at"], &["space", "ended_at"]];
        sql.create("assignments", columns, &["offer"], indexes).await?;

        let of_users = [sql.optional_text("abilities"), boolean("assigned").default(false).take()];
        let of_spaces = ["policy", "retention", "capacity"].map(|name| ("spaces", sql.optional_text(name)));
        for (table, column) in of_users.map(|column| ("users", column)).into_iter().chain(of_spaces) {
            sql.add_column(table, column).await?;
        }
        Ok(())
    }
}
