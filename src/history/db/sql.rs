//! Helpers that build SQL for all three databases.
//!
//! Bulk inserts and `IN` lists always have a power of two as their size. That leaves few distinct statements, so the
//! driver's cache of prepared statements can reuse them.

use rollcall_entity::{counter, space};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityTrait, IdenStatic, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, QuerySelect, QueryTrait, Select, Statement, TryGetable,
    sea_query::{Expr, Func, OnConflict, Query},
};

use super::{
    error::{Error, Result},
    postgres_insert,
    statement_limit::is_too_large,
    values::to_json,
};

/// The most rows or ids in one statement: with 16 columns, well below every database's limit on parameters.
pub const CHUNK: usize = 256;
/// The most rows in one insert on SQLite. Larger ones save no network round trips there, and each parameter of a
/// prepared statement costs memory.
const SQLITE_ROWS: usize = 64;

/// Inserts rows, replacing those with the same primary key.
pub async fn upsert<E>(db: &impl ConnectionTrait, rows: Vec<E::Model>) -> Result<()>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    // Before a statement that may update, SQLite copies each page that it changes. That is a fifth of the work of an
    // import or a rush of joins. So many rows are first inserted as new, unless the first few show that they are not.
    if db.get_database_backend() == DbBackend::Sqlite
        && let Some((first, rest)) = rows.split_at_checked(SQLITE_ROWS)
        && insert_in_chunks::<E>(db, first, keep_stored::<E>()).await? == first.len()
        && insert_in_chunks::<E>(db, rest, keep_stored::<E>()).await? == rest.len()
    {
        return Ok(());
    }
    let values = E::Column::iter().filter(|column| key::<E>().all(|key| key.as_str() != column.as_str()));
    upsert_columns::<E>(db, rows, Vec::from_iter(values)).await
}

/// Inserts rows. Where the primary key already exists, it updates only the columns in `values`.
pub async fn upsert_columns<E>(
    db: &impl ConnectionTrait,
    rows: Vec<E::Model>,
    values: impl IntoIterator<Item = E::Column>,
) -> Result<()>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    insert::<E>(db, rows, OnConflict::columns(key::<E>()).update_columns(values).to_owned()).await
}

/// Inserts the rows whose primary key is not there yet.
pub async fn insert_missing<E>(db: &impl ConnectionTrait, rows: Vec<E::Model>) -> Result<()>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    insert::<E>(db, rows, keep_stored::<E>()).await
}

fn keep_stored<E: EntityTrait>() -> OnConflict {
    OnConflict::columns(key::<E>()).do_nothing_on(key::<E>()).to_owned()
}

fn key<E: EntityTrait>() -> impl Iterator<Item = E::Column> {
    E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column)
}

pub async fn insert<E>(db: &impl ConnectionTrait, rows: Vec<E::Model>, on_conflict: OnConflict) -> Result<()>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    if db.get_database_backend() == DbBackend::Postgres {
        return postgres_insert::insert::<E>(db, &rows, on_conflict).await;
    }
    insert_in_chunks::<E>(db, &rows, on_conflict).await.map(drop)
}

/// Halves the number of rows in a statement for as long as it has too many bytes. Returns how many rows were affected.
async fn insert_in_chunks<E>(db: &impl ConnectionTrait, rows: &[E::Model], on_conflict: OnConflict) -> Result<usize>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>,
{
    let mut most = if db.get_database_backend() == DbBackend::Sqlite { SQLITE_ROWS } else { CHUNK };
    let (backend, mut rest, mut sql, mut affected) = (db.get_database_backend(), rows, (0, String::new()), 0);
    // An error ends the whole transaction, so SQLite need not be able to undo the one statement.
    let verb = if backend == DbBackend::Sqlite { "INSERT OR FAIL" } else { "INSERT" };
    while let Some(power) = rest.len().min(most).checked_ilog2() {
        let (chunk, later) = rest.split_at(1 << power);
        // Building the text costs more than binding the values, so chunks of one size share it.
        if sql.0 != chunk.len() {
            let models = chunk.iter().cloned().map(IntoActiveModel::into_active_model);
            let insert = E::insert_many::<E::ActiveModel, _>(models).on_conflict(on_conflict.clone());
            sql = (chunk.len(), insert.build(backend).sql.replacen("INSERT", verb, 1));
        }
        let values = chunk.iter().flat_map(|row| E::Column::iter().map(|column| row.get(column)));
        match db.execute_raw(Statement::from_sql_and_values(backend, &sql.1, values)).await {
            Ok(done) => (rest, affected) = (later, affected + done.rows_affected() as usize),
            Err(error) if is_too_large(&error) && chunk.len() > 1 => most = chunk.len() / 2,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(affected)
}

/// Loads the stored rows that have the same primary keys as these.
pub async fn reload<E: EntityTrait>(db: &impl ConnectionTrait, rows: &[E::Model]) -> Result<Vec<E::Model>> {
    let mut stored = Vec::new();
    for some in rows.chunks(CHUNK) {
        stored.extend(E::find().filter(same_keys::<E>(some)).all(db).await?);
    }
    Ok(stored)
}

/// Deletes the rows that have the same primary keys as these.
pub async fn delete<E: EntityTrait>(db: &impl ConnectionTrait, rows: &[E::Model]) -> Result<()> {
    for some in rows.chunks(CHUNK) {
        E::delete_many().filter(same_keys::<E>(some)).exec(db).await?;
    }
    Ok(())
}

fn same_keys<E: EntityTrait>(rows: &[E::Model]) -> Condition {
    let same_key =
        |row: &E::Model| key::<E>().map(|column| column.eq(row.get(column))).fold(Condition::all(), Condition::add);
    rows.iter().cycle().take(rows.len().next_power_of_two()).map(same_key).fold(Condition::any(), Condition::add)
}

/// The most ids in one [`among`], where round trips matter. On SQLite they do not.
pub fn ids_at_once(db: &impl ConnectionTrait) -> usize {
    if db.get_database_backend() == DbBackend::Sqlite { CHUNK } else { 4096 }
}

/// The first column of each row of a query that is written by hand.
pub async fn first_column<T: TryGetable>(db: &impl ConnectionTrait, sql: &str) -> Result<Vec<T>> {
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), sql)).await?;
    rows.iter().map(|row| Ok(row.try_get_by_index(0)?)).collect()
}

/// The answer to a query that is written by hand, and gives one value.
pub async fn one_value<T: TryGetable>(db: &impl ConnectionTrait, sql: &str) -> Result<T> {
    first_column(db, sql).await?.pop().ok_or_else(|| Error::Unreadable(format!("`{sql}` gave no row")))
}

/// Reads a named counter, which is zero until it is first set.
pub async fn counter(db: &impl ConnectionTrait, name: &str) -> Result<i64> {
    Ok(counter::Entity::find_by_id(name).one(db).await?.map_or(0, |counter| counter.value))
}

pub async fn set_counter(db: &impl ConnectionTrait, name: &str, value: i64) -> Result<()> {
    upsert::<counter::Entity>(db, vec![counter::Model { name: name.into(), value }]).await
}

/// `column IN (...)`, with ids repeated until their number is a power of two.
pub fn among<T: ToString>(column: impl ColumnTrait, ids: &[T]) -> Expr {
    column.is_in(ids.iter().cycle().take(ids.len().next_power_of_two()).map(ToString::to_string))
}

/// `column IN (SELECT id FROM spaces)`. It filters nothing out, but lets a query across all spaces use an index whose
/// first column is the space.
pub fn in_any_space(column: impl ColumnTrait) -> Expr {
    column.in_subquery(Query::select().column(space::Column::Id).from(space::Entity).to_owned())
}

/// Selects rows of `Inner` from `Outer CROSS JOIN Inner`. The caller adds the join condition as a filter.
///
/// SQLite may have no statistics to plan with, but it never reorders a cross join, so it starts from the few rows of
/// `Outer`. PostgreSQL and MySQL treat this as an ordinary join.
pub fn cross_join<Outer: EntityTrait, Inner: EntityTrait>() -> Select<Inner> {
    let mut select = Inner::find();
    QueryTrait::query(&mut select).from_clear().from(Outer::default()).cross_join(Inner::default());
    select
}

/// The earliest `started_at` of these rows. Without the `+ 0`, SQLite would go through the whole index of starts until
/// it found one of them.
pub async fn first_start<E: EntityTrait>(db: &impl ConnectionTrait, rows: Select<E>) -> Result<Option<i64>> {
    let first = rows.select_only().expr(Expr::cust("MIN(started_at + 0)"));
    Ok(first.into_tuple::<Option<i64>>().one(db).await?.flatten())
}

/// A column's sum as a 64-bit integer. Left alone, PostgreSQL and MySQL would give a decimal.
pub fn sum(db: &impl ConnectionTrait, column: &'static str) -> Expr {
    let integer = if db.get_database_backend() == DbBackend::MySql { "SIGNED" } else { "BIGINT" };
    Expr::cust(format!("CAST(SUM({column}) AS {integer})"))
}

/// An aggregate that concatenates a group's values of `expression`, separated by spaces.
pub fn group_concat(db: &impl ConnectionTrait, expression: &str) -> Expr {
    Expr::cust(match db.get_database_backend() {
        DbBackend::Postgres => format!("string_agg(CAST({expression} AS text), ' ')"),
        DbBackend::MySql => format!("GROUP_CONCAT({expression} SEPARATOR ' ')"),
        _ => format!("group_concat({expression}, ' ')"),
    })
}

/// Call this on a connection before [`group_concat`]. MySQL would cut the result short.
pub async fn allow_long_concatenations(db: &impl ConnectionTrait) -> Result<()> {
    if db.get_database_backend() == DbBackend::MySql {
        db.execute_unprepared("SET SESSION group_concat_max_len = 1073741824").await?;
    }
    Ok(())
}

/// Whether a column of JSON has a field with this text, at any depth. `LIKE` would ignore case on SQLite.
pub fn has_field(column: impl ColumnTrait, name: &str, text: &str) -> Expr {
    let field = format!("{}:{}", to_json(&name), to_json(&text));
    let without: Expr = Func::cust("REPLACE").args([column.into_expr(), field.into(), "".into()]).into();
    sea_orm::ExprTrait::ne(without, column.into_expr())
}
