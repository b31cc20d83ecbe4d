//! Invalidates stored concurrency curves. A curve says how many were online at once during one UTC day.
//!
//! The `curves` table is a cache. A transaction that changes periods, sessions or visits also marks the affected days
//! as stale. Queries compute a stale day from the underlying rows until `upkeep::curves` has stored it again, so their
//! answers are correct however far behind that job is.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use jiff::Timestamp;
use rollcall_entity::curve;
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter,
    sea_query::{Expr, IntoCondition},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    directory::SpaceId,
    history::db::{
        error::Result,
        sql::{CHUNK, upsert_columns},
        values::to_word,
    },
    ledger::Resolution,
    time::Time,
};

pub const DAY: Duration = Duration::from_secs(86_400);
/// How long after a day ends its curve is stored, which lets backdated ends arrive first. A change that arrives even
/// later just marks the day as stale again.
pub const SETTLES_AFTER: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    #[default]
    Users,
    Sessions,
    Visitors,
}

/// A range that covers all the time in which the count is affected when a row's extent changes from `before` to
/// `after`. `None` means that the row does not exist. For example, if 09:00..12:00 becomes 09:00..11:00, the result is
/// 11:00..12:00.
pub fn affected_range(before: Option<Range<Time>>, after: Option<Range<Time>>) -> Option<Range<Time>> {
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

/// Marks as stale the days that these ranges touch; see [`affected_range`]. For a range without an end, those are its
/// first day and every later day that has a row.
pub async fn mark(db: &impl ConnectionTrait, kind: Counted, ranges: &[(&SpaceId, Range<Time>)]) -> Result<()> {
    let today = Time::from(Timestamp::now()).utc_midnight();
    let (mut days, mut open_ended) = (BTreeSet::new(), BTreeSet::new());
    for (space, Range { start, end }) in ranges {
        let (first, last) = (start.utc_midnight(), if *end == Time::NEVER { *start } else { *end });
        let touched = std::iter::successors(Some(first), |day| Some(*day + DAY).filter(|next| *next < last));
        days.extend(touched.map(|day| (*space, day)));
        open_ended.extend((*end == Time::NEVER && first < today).then_some((*space, first)));
    }
    for some in Vec::from_iter(open_ended).chunks(CHUNK) {
        let later = some.iter().map(|(space, first)| curves_of(space, kind).and(curve::Column::Day.gt(first.0)));
        mark_stored(db, later.fold(Condition::any(), Condition::add)).await?;
    }
    let rows = days.into_iter().map(|(space, day)| stale_day(space, kind, day)).collect();
    upsert_columns::<curve::Entity>(db, rows, [curve::Column::Stale, curve::Column::DueAt]).await
}

/// Marks all of a space's curves of these kinds as stale. Only their parts that are not sealed will be recomputed.
pub async fn mark_all(db: &impl ConnectionTrait, space: &SpaceId, kinds: &[Counted]) -> Result<()> {
    mark_stored(db, curve::Column::Space.eq(&**space).and(curve::Column::Kind.is_in(kinds.iter().map(to_word)))).await
}

async fn mark_stored(db: &impl ConnectionTrait, rows: impl IntoCondition) -> Result<()> {
    let due_at = Expr::col(curve::Column::Day).add((DAY + SETTLES_AFTER).as_millis() as i64);
    let marked = curve::Entity::update_many().col_expr(curve::Column::Stale, Expr::val(new_stale_token()));
    marked.col_expr(curve::Column::DueAt, due_at).filter(rows).exec(db).await?;
    Ok(())
}

/// A new value for a `stale` column, where zero means up to date. It is random, so that the job that recomputes a day
/// can tell whether the day was marked again while it worked.
pub fn new_stale_token() -> i64 {
    rand::random_range(1..i64::MAX)
}

pub fn stale_day(space: &SpaceId, kind: Counted, day: Time) -> curve::Model {
    curve::Model {
        space: space.to_string(),
        kind: to_word(kind),
        day: day.0,
        stale: new_stale_token(),
        due_at: (day + DAY + SETTLES_AFTER).0,
        sealed_at: 0,
        step: to_word(Resolution::Minute),
        buckets: "[]".into(),
    }
}

pub fn curves_of(space: &SpaceId, kind: Counted) -> Expr {
    curve::Column::Space.eq(&**space).and(curve::Column::Kind.eq(to_word(kind)))
}
