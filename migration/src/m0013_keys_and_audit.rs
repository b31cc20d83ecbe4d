//! Keys with scopes, and the audit trail.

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
        let keys = [
            sql.id("space"),
            sql.id("id"),
            sql.id("hash"),
            sql.text("name"),
            sql.text("scopes"),
            big_integer("created_at"),
            big_integer_null("expires_at"),
            big_integer_null("last_used_at"),
        ];
        sql.create("access_keys", keys, &["space", "id"], &[]).await?;
        let entries = [
            big_integer("id"),
            sql.id("space"),
            big_integer("at"),
            sql.id("actor_kind"),
            sql.optional_id("actor_id"),
            sql.optional_text("actor_name"),
            sql.optional_id("ip"),
            sql.id("action"),
            sql.id("target"),
            sql.optional_text("before"),
            sql.optional_text("after"),
        ];
        let indexes: &[&[_]] = &[
            &["space", "at"],
            &["space", "actor_id", "at"],
            &["space", "action", "at"],
            &["space", "target", "at"],
            &["at"],
        ];
        sql.create("audit_entries", entries, &["id"], indexes).await
    }
}
