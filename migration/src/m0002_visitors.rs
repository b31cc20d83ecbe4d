//! Site visitors, and concurrency curves.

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
        let visitors = [
            sql.id("id"),
            sql.id("space"),
            big_integer("record_version"),
            big_integer("dormant_since"),
            sql.text("record"),
        ];
        sql.create("visitors", visitors, &["id", "space"], &[&["dormant_since"]]).await?;

        let interval = || {
            let ids = ["id", "space", "visitor"].map(|name| sql.id(name));
            let numbers = ["started_at", "ended_at", "version"].map(big_integer);
            ids.into_iter().chain(numbers).chain([sql.optional_id("end_reason")])
        };
        let indexes: [&[_]; 3] =
            [&["visitor", "ended_at"], &["space", "started_at"], &["space", "ended_at", "started_at"]];
        sql.create("visits", interval().chain([sql.text("marks")]), &["id"], &indexes).await?;
        let texts = ["title", "page", "referrer"].map(|name| sql.optional_text(name));
        let views = interval().chain([sql.text("url"), sql.optional_id("address")]).chain(texts);
        sql.create("views", views, &["id"], &indexes).await?;

        let numbers = ["stale", "due_at", "kept_since", "sealed_at", "bots"].map(big_integer);
        let days = [sql.id("space"), integer("date"), sql.optional_text("sums")].into_iter().chain(numbers);
        sql.create("site_days", days, &["space", "date"], &[&["due_at"], &["kept_since"]]).await?;

        let numbers = ["day", "stale", "due_at", "sealed_at"].map(big_integer);
        let curves = [sql.id("space"), sql.id("kind"), sql.id("step"), sql.text("buckets")].into_iter().chain(numbers);
        sql.create("curves", curves, &["space", "kind", "day"], &[&["due_at"]]).await
    }
}
