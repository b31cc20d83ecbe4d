//! Runs one small query for each of many users, of any spaces, in a single statement. Each user has their own bound in
//! time, and the query reads only their part of an index.
//!
//! SQLite and PostgreSQL get the users as one JSON parameter to loop over. MySQL would read each user's whole history
//! in such a join, so it gets a condition for each user.
//!
//! PostgreSQL's statistics may be from when a table was nearly empty, as with a new partition, or the open rows before
//! the morning's rush. It then thinks every index equally good, and one by time would read all recent rows for each
//! user. So each query asks for an order that only the index by user has, and a writer's connection avoids sorting.

use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, DbErr, EntityTrait, ExprTrait, FromQueryResult, JoinType,
    Order, QueryFilter, QuerySelect, QueryTrait, Select, TryGetableMany,
    sea_query::{Asterisk, Expr, Func, Query, SelectStatement},
};

use super::{
    error::Result,
    sql::{CHUNK, among},
    values::to_json,
};
use crate::directory::UserId;

/// A space, a user or another id in that space, and a bound.
pub type Wanted<'a> = (&'a str, &'a str, i64);

/// For each of `wanted`, the rows with that space and id whose third column is at least the bound. A row can be
/// returned more than once.
pub async fn rows_from<E: EntityTrait>(
    db: &impl ConnectionTrait,
    columns: [E::Column; 3],
    wanted: &[Wanted<'_>],
) -> Result<Vec<E::Model>> {
    matching_rows_from::<E>(db, columns, Condition::all(), wanted).await
}

/// Like [`rows_from`], for only the rows that meet a condition.
pub async fn matching_rows_from<E: EntityTrait>(
    db: &impl ConnectionTrait,
    columns: [E::Column; 3],
    condition: Condition,
    wanted: &[Wanted<'_>],
) -> Result<Vec<E::Model>> {
    let (backend, mut rows) = (db.get_database_backend(), Vec::new());
    for some in wanted.chunks(at_once(backend)) {
        for row in db.query_all(&select_from::<E>(backend, columns, condition.clone(), some)).await? {
            rows.push(E::Model::from_query_result(&row, "")?);
        }
    }
    Ok(rows)
}

fn select_from<E: EntityTrait>(
    backend: DbBackend,
    [space, id, bounded]: [E::Column; 3],
    condition: Condition,
    wanted: &[Wanted<'_>],
) -> SelectStatement {
    let matching = |[in_space, with_id, bound]: [Expr; 3]| {
        belongs_to(backend, (space, in_space), (id, with_id)).add(bounded.into_expr().gte(bound))
    };
    let mut select = E::find().filter(condition).into_query();
    match backend {
        DbBackend::MySql => _ = select.cond_where(padded(wanted).map(matching).fold(Condition::any(), Condition::add)),
        DbBackend::Postgres => {
            // A bound that is known when the query is planned lets PostgreSQL leave out older partitions.
            select.and_where_option(wanted.iter().map(|(.., bound)| *bound).min().map(|least| bounded.gte(least)));
            select = looped(select.cond_where(matching(of_list())).take(), id, wanted);
        }
        _ => {
            select.from_clear().from_subquery(list(backend, wanted), "wanted").cross_join(E::default());
            select.cond_where(matching(of_list()));
        }
    }
    select
}

/// For PostgreSQL: the rows of `inner` for each of `wanted`.
fn looped(mut inner: SelectStatement, id: impl ColumnTrait, wanted: &[Wanted<'_>]) -> SelectStatement {
    // The offset keeps the planner from turning the loop into a join that reads the whole table.
    inner.order_by(id, Order::Asc).offset(0);
    let mut select = Query::select();
    select.column(("found", Asterisk)).from_subquery(list(DbBackend::Postgres, wanted), "wanted");
    select.join_lateral(JoinType::InnerJoin, inner, "found", Expr::cust("TRUE")).take()
}

/// Runs a query of aggregates for each of at most [`CHUNK`] users of a space. `db` must be a transaction, which avoids
/// sorting from then on, as a writer's does.
pub async fn grouped<E: EntityTrait, T: TryGetableMany>(
    db: &impl ConnectionTrait,
    select: Select<E>,
    [space, user]: [E::Column; 2],
    (in_space, users): (&str, &[&UserId]),
) -> Result<Vec<T>> {
    let (backend, select) = (db.get_database_backend(), select.group_by(user));
    if backend != DbBackend::Postgres {
        return Ok(select.filter(space.eq(in_space).and(among(user, users))).into_tuple().all(db).await?);
    }
    db.execute_unprepared("SET LOCAL enable_sort = off; SET LOCAL jit = off").await?;
    let [_, with_id, _] = of_list();
    let inner = select.filter(belongs_to(backend, (space, Expr::val(in_space)), (user, with_id))).into_query();
    let wanted = Vec::from_iter(users.iter().map(|user| (in_space, &***user, 0)));
    let rows = db.query_all(&looped(inner, user, &wanted)).await?;
    rows.iter().map(|row| Ok(T::try_get_many_by_index(row).map_err(DbErr::from)?)).collect()
}

/// For each of `wanted`, in that order, the third column's highest value below the bound, among the rows that meet
/// `condition`.
pub async fn last_before<E: EntityTrait>(
    db: &impl ConnectionTrait,
    [space, id, bounded]: [E::Column; 3],
    condition: Expr,
    wanted: &[Wanted<'_>],
) -> Result<Vec<Option<i64>>> {
    let backend = db.get_database_backend();
    let last = |[in_space, with_id, bound]: [Expr; 3]| {
        let mut last = Query::select();
        last.expr(bounded.into_expr()).from(E::default());
        last.cond_where(belongs_to(backend, (space, in_space), (id, with_id)));
        last.and_where(bounded.into_expr().lt(bound)).and_where(condition.clone());
        if backend == DbBackend::Postgres {
            last.order_by(id, Order::Desc);
        }
        Expr::from(last.order_by_expr(bounded.into_expr(), Order::Desc).limit(1).take())
    };
    let mut values = Vec::new();
    for some in wanted.chunks(at_once(backend)) {
        let mut select = Query::select();
        if backend == DbBackend::MySql {
            for row in db.query_all(select.exprs(padded(some).map(last))).await? {
                for column in 0..some.len() {
                    values.push(row.try_get_by_index(column)?);
                }
            }
        } else {
            select.expr(last(of_list())).from_subquery(list(backend, some), "wanted").order_by("place", Order::Asc);
            for row in db.query_all(&select).await? {
                values.push(row.try_get_by_index(0)?);
            }
        }
    }
    Ok(values)
}

/// The most users in one statement. As JSON, 8,192 with the longest ids take about 2 MB.
fn at_once(backend: DbBackend) -> usize {
    if backend == DbBackend::MySql { CHUNK } else { 8192 }
}

fn belongs_to(backend: DbBackend, space: (impl ColumnTrait, Expr), id: (impl ColumnTrait, Expr)) -> Condition {
    // With `=`, PostgreSQL would know that any index is in the order of this one id.
    let is_id = match backend {
        DbBackend::Postgres => id.0.into_expr().between(id.1.clone(), id.1),
        _ => id.0.into_expr().eq(id.1),
    };
    Condition::all().add(space.0.into_expr().eq(space.1)).add(is_id)
}

/// A table with a row for each of `wanted`. [`of_list`] names its columns.
fn list(backend: DbBackend, wanted: &[Wanted<'_>]) -> SelectStatement {
    let rows = Vec::from_iter(wanted.iter().zip(0u32..).map(|((space, id, bound), place)| (space, id, bound, place)));
    let elements = match backend {
        DbBackend::Postgres => Func::cust("jsonb_array_elements").arg(Expr::val(to_json(&rows)).cast_as("jsonb")),
        _ => Func::cust("json_each").arg(to_json(&rows)),
    };
    let mut list = Query::select();
    list.expr_as(Expr::cust("value ->> 0"), "in_space").expr_as(Expr::cust("value ->> 1"), "with_id");
    list.expr_as(Expr::cust("CAST(value ->> 2 AS bigint)"), "bound");
    list.expr_as(Expr::cust("CAST(value ->> 3 AS bigint)"), "place");
    list.from_function(elements, "elements").take()
}

fn of_list() -> [Expr; 3] {
    ["in_space", "with_id", "bound"].map(|column| Expr::col(("wanted", column)))
}

/// Repeats users until their number is a power of two, so that there are few distinct statements to prepare.
fn padded(wanted: &[Wanted<'_>]) -> impl Iterator<Item = [Expr; 3]> {
    let repeated = wanted.iter().cycle().take(wanted.len().next_power_of_two());
    repeated.map(|&(space, id, bound)| [Expr::val(space), Expr::val(id), Expr::val(bound)])
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use rollcall_entity::{day, month, period, session, span};

    use super::*;
    use crate::history::db::database::History;

    async fn assert_reads_by_user<E: EntityTrait>(history: &History, columns @ [space, user, bounded]: [E::Column; 3]) {
        let (backend, users) = (DbBackend::Sqlite, ["ada", "bob"]);
        let in_a_range = E::find().filter(space.eq("a").and(among(user, &users)).and(bounded.between(1, 2)));
        for select in
            [select_from::<E>(backend, columns, Condition::all(), &[("a", "ada", 0)]), in_a_range.into_query()]
        {
            let mut statement = backend.build(&select);
            statement.sql.insert_str(0, "EXPLAIN QUERY PLAN ");
            let plan = history.reader.query_all_raw(statement).await.unwrap();
            let step: String = plan.last().unwrap().try_get("", "detail").unwrap();
            assert!(step.contains("(space=? AND user=? AND "), "{step}");
        }
    }

    #[actix::test]
    async fn sqlite_reads_only_each_users_part_of_an_index() {
        let folder = tempfile::tempdir().unwrap();
        let history = &History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await.unwrap();
        macro_rules! check {
            ($($table:ident by $column:ident),*) => {$(
                let columns = [$table::Column::Space, $table::Column::User, $table::Column::$column];
                assert_reads_by_user::<$table::Entity>(history, columns).await;
            )*};
        }
        check!(period by EndedAt, session by EndedAt, span by StartedAt, day by Date, month by Date);
    }
}
