//! The totals of each department and position, by day and by month, filled from the days that are stored.

use std::collections::BTreeMap;

use sea_orm_migration::{
    prelude::*,
    schema::{big_integer, boolean, integer},
    sea_orm::QueryResult,
};

use crate::dialect::Dialect;

const KEY: [&str; 5] = ["space", "monthly", "date", "department", "position"];
const TIMES: [&str; 3] = ["active_ms", "idle_ms", "excluded_ms"];
const ROWS_AT_ONCE: usize = 64;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[derive(Default)]
struct Sums {
    times: [i64; 3],
    status_ms: BTreeMap<String, i64>,
    sessions: i64,
    day_rows: i64,
}

/// By department and position.
type Units = BTreeMap<(String, String), Sums>;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let sql = Dialect::of(manager).await?;
        let key = [sql.id("space"), boolean("monthly"), integer("date"), sql.id("department"), sql.id("position")];
        let rest = [sql.text("status_ms"), big_integer("sessions"), big_integer("day_rows")];
        sql.create("unit_totals", key.into_iter().chain(TIMES.map(big_integer)).chain(rest), &KEY, &[]).await?;
        // On MySQL, an attempt that was cut short has left rows.
        manager.execute(Query::delete().from_table("unit_totals").to_owned()).await?;

        let db = manager.get_connection();
        let mut months = BTreeMap::<(String, i32), Vec<i32>>::new();
        for row in db.query_all(Query::select().distinct().columns(["space", "date"]).from("days")).await? {
            let (space, date): (String, i32) = row.try_get_many_by_index()?;
            months.entry((space, date / 100 * 100 + 1)).or_default().push(date);
        }
        for ((space, first), dates) in months {
            let mut month = Units::new();
            for date in dates {
                let (mut day, mut rows) = (Units::new(), Query::select());
                rows.columns(["department", "position", "status_ms", "sessions"]).columns(TIMES).from("days");
                rows.and_where(Expr::col("space").eq(&space)).and_where(Expr::col("date").eq(date));
                for row in db.query_all(&rows).await? {
                    add(&row, [&mut day, &mut month])?;
                }
                insert(manager, (&space, false, date), day).await?;
            }
            insert(manager, (&space, true, first), month).await?;
        }
        Ok(())
    }
}

fn add(day: &QueryResult, into: [&mut Units; 2]) -> Result<(), DbErr> {
    let (department, position, status_ms, sessions, active, idle, excluded): (
        String,
        String,
        String,
        i32,
        i64,
        i64,
        i64,
    ) = day.try_get_many_by_index()?;
    // A damaged row must not keep the server from starting. `rollcall verify` finds it.
    let status_ms: BTreeMap<String, i64> = serde_json::from_str(&status_ms).unwrap_or_default();
    for units in into {
        let sums = units.entry((department.clone(), position.clone())).or_default();
        sums.times.iter_mut().zip([active, idle, excluded]).for_each(|(sum, ms)| *sum += ms);
        for (status, ms) in status_ms.iter().filter(|(_, ms)| **ms != 0) {
            *sums.status_ms.entry(status.clone()).or_default() += ms;
        }
        sums.sessions += i64::from(sessions);
        sums.day_rows += 1;
    }
    Ok(())
}

async fn insert(
    manager: &SchemaManager<'_>,
    (space, monthly, date): (&str, bool, i32),
    units: Units,
) -> Result<(), DbErr> {
    for some in Vec::from_iter(units).chunks(ROWS_AT_ONCE) {
        let mut insert = Query::insert();
        insert.into_table("unit_totals").columns(KEY.into_iter().chain(TIMES).chain([
            "sessions",
            "day_rows",
            "status_ms",
        ]));
        for ((department, position), Sums { times, status_ms, sessions, day_rows }) in some {
            let key: [Expr; 5] = [space.into(), monthly.into(), date.into(), department.into(), position.into()];
            let numbers = times.iter().chain([sessions, day_rows]).map(|number| Expr::val(*number));
            insert
                .values_panic(key.into_iter().chain(numbers).chain([serde_json::json!(status_ms).to_string().into()]));
        }
        manager.execute(insert).await?;
    }
    Ok(())
}
