//! Marks the concurrency curves that a write has made stale.
//!
//! A writer marks the days that it changes in its own transaction. A stale day is computed from rows whenever it is read,
//! until the upkeep job has stored it again. So no answer depends on how far that job has got.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use jiff::Timestamp;
use rollcall_entity::curve;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, sea_query::Expr};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    directory::SpaceId,
    history::db::{error::Result, sql::upsert_columns, values::to_word},
    ledger::Resolution,
    time::Time,
};

pub const DAY: Duration = Duration::from_secs(86_400);
/// How long after its end a day is stored. An end that is backdated further only marks it again.
pub const SETTLES_AFTER: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    #[default]
    Users,
    Sessions,
    Visitors,
}

/// The time in which a row counts differently than it did. `None` is no row.
pub fn moved(before: Option<Range<Time>>, after: Option<Range<Time>>) -> Option<Range<Time>> {
    match (before, after) {
        (Some(before), Some(after)) if before == after => None,
        (Some(before), Some(after)) => {
            let from = if before.start == after.start {
                Ord::min(before.end, after.end)
            } else {
                Ord::min(before.start, after.start)
            };
            Some(from..Ord::max(before.end, after.end))
        }
        (before, after) => before.or(after),
    }
}

/// Marks the days in which rows have [`moved`].
pub async fn mark(db: &impl ConnectionTrait, kind: Counted, moves: &[(&SpaceId, Range<Time>)]) -> Result<()> {
    let today = Time::from(Timestamp::now()).utc_midnight();
    let (mut days, mut onwards) = (BTreeSet::new(), BTreeSet::new());
    for (space, Range { start, end }) in moves {
        let (first, last) = (start.utc_midnight(), if *end == Time::NEVER { *start } else { *end });
        let touched = std::iter::successors(Some(first), |day| Some(*day + DAY).filter(|next| *next < last));
        days.extend(touched.map(|day| (*space, day)));
        onwards.extend((*end == Time::NEVER && first < today).then_some((*space, first)));
    }
    for (space, first) in onwards {
        mark_stored(db, curves_of(space, kind).and(curve::Column::Day.gt(first.0))).await?;
    }
    let rows = days.into_iter().map(|(space, day)| stale_day(space, kind, day)).collect();
    upsert_columns::<curve::Entity>(db, rows, [curve::Column::Stale, curve::Column::DueAt]).await
}

/// Has all of a space's days swept again, as far as their rows are kept.
pub async fn mark_all(db: &impl ConnectionTrait, space: &SpaceId, kinds: &[Counted]) -> Result<()> {
    mark_stored(db, curve::Column::Space.eq(&**space).and(curve::Column::Kind.is_in(kinds.iter().map(to_word)))).await
}

async fn mark_stored(db: &impl ConnectionTrait, rows: Expr) -> Result<()> {
    let due_at = Expr::col(curve::Column::Day).add((DAY + SETTLES_AFTER).as_millis() as i64);
    let marked = curve::Entity::update_many().col_expr(curve::Column::Stale, Expr::val(fresh_mark()));
    marked.col_expr(curve::Column::DueAt, due_at).filter(rows).exec(db).await?;
    Ok(())
}

pub fn fresh_mark() -> i64 {
    rand::random_range(1..i64::MAX)
}

pub fn stale_day(space: &SpaceId, kind: Counted, day: Time) -> curve::Model {
    curve::Model {
        space: space.to_string(),
        kind: to_word(kind),
        day: day.0,
        stale: fresh_mark(),
        due_at: (day + DAY + SETTLES_AFTER).0,
        sealed_at: 0,
        step: to_word(Resolution::Minute),
        buckets: "[]".into(),
    }
}

pub fn curves_of(space: &SpaceId, kind: Counted) -> Expr {
    curve::Column::Space.eq(&**space).and(curve::Column::Kind.eq(to_word(kind)))
}
