//! Lists the partitions that PostgreSQL has, and adds one.

use std::collections::BTreeMap;

use sea_orm::{ConnectionTrait, DbBackend, Statement, TryGetableMany};

use super::layout::{Partition, TABLES, Table, holding};
use crate::{clock::Clock, history::db::error::Result};

/// The tables that are partitioned, each with its partitions in order.
pub type Catalog = BTreeMap<Table, Vec<Partition>>;

/// It locks none of the tables, and so never waits.
pub async fn read(db: &impl ConnectionTrait) -> Result<Catalog> {
    let mut catalog = Catalog::new();
    if db.get_database_backend() != DbBackend::Postgres {
        return Ok(catalog);
    }
    let tables = TABLES.map(|table| format!("to_regclass('{}')", table.name)).join(", ");
    let sql = format!(
        "SELECT parent.relname::text, child.oid::regclass::text, pg_get_expr(child.relpartbound, 0) \
         FROM pg_class parent \
         LEFT JOIN pg_inherits ON inhparent = parent.oid LEFT JOIN pg_class child ON child.oid = inhrelid \
         WHERE parent.relkind = 'p' AND parent.oid IN ({tables})"
    );
    for (table, name, bounds) in select::<(String, Option<String>, Option<String>)>(db, sql).await? {
        let Some(table) = Table::named(&table) else { continue };
        let partition = name.zip(bounds).and_then(|(name, bounds)| parse(table, name, &bounds));
        catalog.entry(table).or_default().extend(partition);
    }
    catalog.values_mut().for_each(|partitions| partitions.sort_by_key(|partition| *partition.keys.start()));
    Ok(catalog)
}

/// Reads bounds such as `FOR VALUES FROM ('5') TO (MAXVALUE)`.
fn parse(table: Table, name: String, bounds: &str) -> Option<Partition> {
    let (from, to) = bounds.strip_prefix("FOR VALUES FROM (")?.strip_suffix(')')?.split_once(") TO (")?;
    let number = |bound: &str| bound.trim_matches('\'').parse::<i64>().ok();
    let first = if from == "MINVALUE" { i64::MIN } else { number(from)? };
    let last = if to == "MAXVALUE" { i64::MAX } else { number(to)? - 1 };
    Some(Partition { table, name, keys: first..=last })
}

/// Creates a table and then attaches it. Unlike `CREATE TABLE ... PARTITION OF`, that neither waits for those who are
/// reading or writing the parent, nor makes them wait.
pub async fn create(db: &impl ConnectionTrait, Partition { table, name, keys }: &Partition) -> Result<()> {
    let (parent, from) = (table.name, keys.start());
    let to = keys.end().checked_add(1).map_or("MAXVALUE".into(), |to| format!("'{to}'"));
    db.execute_unprepared(&format!(
        "CREATE TABLE {name} (LIKE {parent} INCLUDING ALL EXCLUDING INDEXES); \
         ALTER TABLE {parent} ATTACH PARTITION {name} FOR VALUES FROM ('{from}') TO ({to})"
    ))
    .await?;
    Ok(())
}

/// Creates the partition for `key` unless one of `partitions` holds it, and adds it to them.
pub async fn create_for(
    db: &impl ConnectionTrait,
    table: Table,
    key: i64,
    partitions: &mut Vec<Partition>,
) -> Result<()> {
    if holding(partitions, key).is_none() {
        let partition = table.new_partition(key, partitions, Clock::wall());
        create(db, &partition).await?;
        tracing::debug!(partition.name, "a partition is created");
        partitions.push(partition);
        partitions.sort_by_key(|partition| *partition.keys.start());
    }
    Ok(())
}

/// Runs a query that is written for PostgreSQL, and returns its rows as tuples.
pub async fn select<T: TryGetableMany>(db: &impl ConnectionTrait, sql: impl Into<String>) -> Result<Vec<T>> {
    let rows = db.query_all_raw(Statement::from_string(DbBackend::Postgres, sql)).await?;
    rows.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
}
