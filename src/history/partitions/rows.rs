//! Writes rows of the tables that may be partitioned.

use std::time::Duration;

use rollcall_entity::{OPEN, counter};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, IdenStatic, IntoActiveModel, Iterable, ModelTrait,
    QueryFilter, Value,
    sea_query::{Expr, OnConflict},
};

use super::layout::{DAY, PartitionKey, Table};
use crate::{
    history::db::{
        database::{History, WriteTransaction},
        error::Result,
        sql::{self, among, ids_at_once},
    },
    time::Time,
};

/// A row that the live store lost is started again under the same id, so its earlier copy may have ended before the
/// new one starts. That is a matter of minutes, and the copy is looked for this far back.
const RESTARTED_WITHIN: Duration = Duration::from_secs(7 * 86_400);

impl History {
    /// Creates the partitions for the present and for the time that comes next.
    pub async fn make_partitions_ahead(&self, now: Time) -> Result<()> {
        self.partitions.make(&self.reader, |table| table.keys_ahead(now)).await
    }
}

/// Inserts sessions, periods, spans, visits or views, replacing those that are stored already.
pub async fn upsert_detail<E>(transaction: &WriteTransaction<'_>, rows: Vec<E::Model>) -> Result<()>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    let db = &**transaction;
    let table = make_partitions_for::<E>(transaction, &rows).await?;
    let Some(table) = table.filter(|table| table.key == PartitionKey::End) else {
        return sql::upsert::<E>(db, rows).await;
    };
    // The primary key must include the end, so it does not find a copy that has another end. That copy is deleted.
    let (starts, ends) = (numbers::<E>(&rows, "started_at"), numbers::<E>(&rows, "ended_at"));
    let since = Time(starts.iter().copied().fold(OPEN, Ord::min)) - RESTARTED_WITHIN;
    let id = column::<E>("id");
    for some in rows.chunks(ids_at_once(db)) {
        let ids = Vec::from_iter(some.iter().map(|row| row.get(id).unwrap::<String>()));
        E::delete_many().filter(among(id, &ids)).filter(column::<E>("ended_at").gte(since.0)).exec(db).await?;
    }
    let ended = starts.iter().zip(&ends).filter(|(_, end)| **end != OPEN);
    if let Some(longest) = ended.map(|(start, end)| Time(*end).since(Time(*start))).max().filter(|it| *it > DAY) {
        let longest = longest.as_millis() as i64;
        let raised = counter::Entity::update_many().col_expr(counter::Column::Value, Expr::val(longest));
        let shorter = counter::Column::Name.eq(table.longest_row_counter()).and(counter::Column::Value.lt(longest));
        raised.filter(shorter).exec(db).await?;
    }
    let same_key = OnConflict::columns(["id", "ended_at"]).update_columns(E::Column::iter()).to_owned();
    sql::insert::<E>(db, rows, same_key).await
}

/// Creates the partitions that these rows need. Returns their table if it is partitioned and there are any rows.
pub async fn make_partitions_for<E: EntityTrait>(
    transaction: &WriteTransaction<'_>,
    rows: &[E::Model],
) -> Result<Option<Table>> {
    let is_needed = transaction.get_database_backend() == DbBackend::Postgres && !rows.is_empty();
    let Some(table) = Table::named(E::default().table_name()).filter(|_| is_needed) else { return Ok(None) };
    let keys = numbers::<E>(rows, table.column());
    Ok(transaction.partitions().before_write(&**transaction, table, &keys).await?.then_some(table))
}

fn column<E: EntityTrait>(name: &str) -> E::Column {
    E::Column::iter().find(|column| column.as_str() == name).expect("a partitioned table has its key and its times")
}

pub fn numbers<E: EntityTrait>(rows: &[E::Model], name: &str) -> Vec<i64> {
    let column = column::<E>(name);
    rows.iter().map(|row| row.get(column)).map(Value::unwrap).collect()
}
