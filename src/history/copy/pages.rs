//! Reads a whole table, a page at a time in the order of its primary key.

use rollcall_entity::{counter, import_part};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityName, EntityTrait, ExprTrait, Iterable, ModelTrait,
    PaginatorTrait, PrimaryKeyToColumn, QueryFilter, QueryOrder, QuerySelect, Select, sea_query::Expr,
};

use crate::history::{
    db::{error::Result, guard::Transaction},
    partitions::layout::TABLES,
};

const ROWS: u64 = 4096;
/// For the table whose rows may have some hundred kilobytes each.
const LARGE_ROWS: u64 = 64;

/// The rows that are copied: all but the counters that describe one database's own partitions.
fn copied<E: EntityTrait>() -> Select<E> {
    let own = counter::Column::Name.is_not_in(TABLES.map(|table| table.longest_row_counter()));
    let is_counters = E::default().table_name() == counter::Entity.table_name();
    E::find().filter(Condition::all().add_option(is_counters.then_some(own)))
}

pub async fn count<E: EntityTrait<Model: Sync>>(db: &Transaction) -> Result<u64> {
    Ok(PaginatorTrait::count(copied::<E>(), db).await?)
}

/// It is empty at the end of the table.
pub async fn page_after<E: EntityTrait>(db: &Transaction, last: Option<&E::Model>) -> Result<Vec<E::Model>> {
    let key = Vec::from_iter(E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column));
    let value = |row: &E::Model, column: &E::Column| Expr::val(row.get(*column));
    let after = last.map(|row| match db.get_database_backend() {
        // MySQL finds a range of an index only if the comparison is written out, and the others only if it is not.
        DbBackend::MySql => (0..key.len()).fold(Condition::any(), |any, equal| {
            let same = key[..equal].iter().map(|column| column.into_expr().eq(value(row, column)));
            any.add(same.fold(key[equal].into_expr().gt(value(row, &key[equal])), Expr::and))
        }),
        _ => {
            let columns = Expr::tuple(key.iter().map(|column| column.into_expr()));
            Condition::all().add(columns.gt(Expr::tuple(key.iter().map(|column| value(row, column)))))
        }
    });
    let rows = if E::default().table_name() == import_part::Entity.table_name() { LARGE_ROWS } else { ROWS };
    let ordered = key.iter().fold(copied::<E>(), |select, column| select.order_by_asc(*column));
    Ok(ordered.filter(Condition::all().add_option(after)).limit(rows).all(db).await?)
}
