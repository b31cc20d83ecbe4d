//! The directory and the ledger.

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, big_integer_null, boolean, integer},
};

use crate::dialect::Dialect;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        directory(&sql).await?;
        ledger(&sql).await?;
        sql.create("nodes", [sql.id("id"), big_integer("alive_at")], &["id"], &[]).await?;
        sql.create("counters", [sql.id("name"), big_integer("value")], &["name"], &[]).await?;
        let mut writes = Query::insert();
        writes.into_table("counters").columns(["name", "value"]).values_panic(["writes".into(), 0.into()]);
        writes.on_conflict(OnConflict::column("name").do_nothing_on(["name"]).to_owned());
        manager.execute(writes).await
    }
}

async fn directory(sql: &Dialect<'_>) -> Result<(), DbErr> {
    let spaces = [
        sql.id("id"),
        sql.optional_text("name"),
        sql.id("timezone"),
        boolean("public_availability"),
        sql.text("site"),
        sql.text("statuses"),
        integer("sealed_before"),
        big_integer("sealed_at"),
        big_integer("sessions_since"),
    ];
    sql.create("spaces", spaces, &["id"], &[]).await?;
    let users = [
        sql.id("space"),
        sql.id("id"),
        sql.optional_text("name"),
        big_integer_null("name_issued"),
        sql.optional_id("department"),
        big_integer_null("department_issued"),
        sql.optional_id("position"),
        big_integer_null("position_issued"),
        boolean("enabled"),
        big_integer_null("revoked_at"),
        big_integer("record_version"),
        big_integer("dormant_since"),
        sql.optional_text("record"),
    ];
    sql.create("users", users, &["space", "id"], &[&["dormant_since"]]).await?;
    let departments = [sql.id("space"), sql.id("id"), sql.optional_text("name"), sql.optional_id("parent")];
    sql.create("departments", departments, &["space", "id"], &[]).await?;
    sql.create("positions", [sql.id("space"), sql.id("id"), sql.optional_text("name")], &["space", "id"], &[]).await
}

async fn ledger(sql: &Dialect<'_>) -> Result<(), DbErr> {
    let interval = || [sql.id("space"), sql.id("user"), big_integer("started_at"), big_integer("ended_at")];
    let (by_user, by_start) = (&["space", "user", "ended_at"][..], &["space", "started_at"][..]);

    let periods = [sql.id("id"), sql.optional_id("end_reason"), big_integer("version")];
    let indexes = [by_user, by_start, &["space", "ended_at"]];
    sql.create("periods", interval().into_iter().chain(periods), &["id"], &indexes).await?;

    let spans = [
        sql.id("period"),
        sql.id("state"),
        sql.optional_id("excluded"),
        sql.id("status"),
        sql.optional_id("department"),
        sql.optional_id("position"),
        big_integer_null("version"),
    ];
    sql.create("spans", interval().into_iter().chain(spans), &["space", "user", "started_at"], &[by_start]).await?;

    let sessions = [
        sql.id("id"),
        sql.optional_id("end_reason"),
        big_integer("last_input_at"),
        sql.optional_id("department"),
        sql.optional_id("position"),
        sql.id("transport"),
        sql.optional_text("device"),
        sql.optional_id("ip"),
        sql.optional_text("user_agent"),
        big_integer("version"),
    ];
    sql.create("sessions", interval().into_iter().chain(sessions), &["id"], &[by_user, by_start]).await?;

    let sums = |more: Vec<ColumnDef>| {
        let key = [sql.id("space"), integer("date"), sql.id("user"), sql.id("department"), sql.id("position")];
        let totals = ["active_ms", "idle_ms", "excluded_ms"].map(big_integer);
        key.into_iter().chain(totals).chain([sql.text("status_ms")]).chain(more)
    };
    let months = sums(vec![big_integer("sessions"), integer("dates")]);
    sql.create("months", months, &["space", "user", "date", "department", "position"], &[]).await?;
    let days = sums(vec![integer("sessions"), big_integer("first_online_at"), big_integer("last_offline_at")]);
    sql.create("days", days, &["space", "date", "user", "department", "position"], &[&["space", "user", "date"]]).await
}
