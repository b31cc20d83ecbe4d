//! Shifts, departments' zones, alerts about single users, and scheduled reports.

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
        let columns = (["space", "user", "id"].map(|name| sql.id(name)).into_iter())
            .chain(["started_at", "ended_at"].map(big_integer))
            .chain(["department", "position"].map(|name| sql.optional_id(name)))
            .chain([sql.optional_text("activities"), big_integer_null("import")]);
        let indexes: &[&[_]] = &[&["space", "id"], &["space", "started_at"]];
        sql.create("shifts", columns, &["space", "user", "started_at"], indexes).await?;

        let key = ["space", "alert", "user"];
        sql.create(
            "alerted_users",
            key.map(|name| sql.id(name)).into_iter().chain([big_integer("fired_at")]),
            &key,
            &[],
        )
        .await?;

        let columns = [sql.id("space"), sql.id("id"), sql.optional_id("user"), sql.text("plan"), sql.text("progress")];
        let columns = columns.into_iter().chain(["wake_at", "saved_at"].map(big_integer));
        sql.create("schedules", columns, &["space", "id"], &[&["wake_at"], &["saved_at"]]).await?;

        for column in ["zones", "next_zones", "sealed_in_zones"] {
            sql.add_column("spaces", sql.optional_text(column)).await?;
        }
        sql.add_column("departments", sql.optional_id("timezone")).await
    }
}
