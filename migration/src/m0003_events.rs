//! The feed, webhooks' positions in it, alerts, and the leases that give each of those jobs to one node.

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
        let events = [
            big_integer("cursor"),
            sql.id("id"),
            sql.id("kind"),
            big_integer("at"),
            sql.id("space"),
            sql.optional_id("user"),
            sql.optional_id("department"),
            sql.optional_id("position"),
            big_integer("version"),
            sql.text("data"),
        ];
        let indexes = [&["id"][..], &["space", "cursor"], &["space", "user", "cursor"]];
        sql.create("events", events, &["cursor"], &indexes).await?;
        let webhooks = [sql.id("name"), big_integer("cursor"), big_integer_null("failing_since")];
        sql.create("webhooks", webhooks, &["name"], &[]).await?;
        let alerts = [sql.id("space"), sql.id("id"), sql.text("rule"), sql.optional_text("firing")];
        sql.create("alerts", alerts, &["space", "id"], &[]).await?;
        sql.create("leases", [sql.id("duty"), sql.id("holder"), big_integer("renewal")], &["duty"], &[]).await
    }
}
