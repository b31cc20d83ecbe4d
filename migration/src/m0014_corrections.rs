//! Corrections, locks and the list of imports.

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, big_integer_null},
};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let corrections = (["id", "space", "user", "action", "state"].map(|name| sql.id(name)).into_iter())
            .chain(["status", "department", "position", "requested_by", "decided_by"].map(|name| sql.optional_id(name)))
            .chain(["started_at", "ended_at", "requested_at", "approval"].map(big_integer))
            .chain([big_integer_null("decided_at"), sql.text("reason"), sql.text("units"), sql.optional_text("note")]);
        let indexes: &[&[_]] =
            &[&["space", "user", "ended_at"], &["space", "started_at"], &["space", "state", "started_at"]];
        sql.create("corrections", corrections, &["id"], indexes).await?;

        let imports = (["space", "kind", "actor_kind", "state"].map(|name| sql.id(name)).into_iter())
            .chain(["id", "at", "row_count", "added_ms", "parts", "first_start"].map(big_integer))
            .chain([sql.optional_id("actor_id")]);
        sql.create("imports", imports, &["id"], &[&["space", "at"]]).await?;

        let totals =
            ["days", "months", "unit_totals"].map(|table| (table, big_integer("corrected_ms").default(0).take()));
        let locks = ["locks", "next_locks"].map(|name| ("spaces", sql.optional_text(name)));
        for (table, column) in totals.into_iter().chain(locks) {
            // MySQL cannot roll a migration back, so one that was cut short must be able to run again.
            if !manager.has_column(table, column.get_column_name()).await? {
                manager.alter_table(Table::alter().table(table).add_column(column).take()).await?;
            }
        }
        Ok(())
    }
}
