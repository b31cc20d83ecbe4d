//! What is kept of sites' visitors: visits, views, and each day's sums.

mod days;
mod lists;
mod rows;
#[cfg(test)]
mod tests;
mod writer;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

pub use days::SiteDay;
pub(super) use days::rezone;
use jiff::civil::Date;
pub use lists::{PastView, PastVisit};
use parking_lot::Mutex;
use sea_orm::{Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, Select, sea_query::Expr};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{History, Result};
use crate::{
    origin::Origin,
    presence::{SpaceId, Time},
};

/// How a space treats visitors. Its JSON form is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Site {
    pub enabled: bool,
    /// The origins whose pages may report visits. Any, if empty.
    #[schema(value_type = Vec<String>)]
    pub origins: Vec<Origin>,
    /// Whether anyone may learn how many visitors are online.
    pub public_counts: bool,
}

/// The archive of the visitors' engine. It takes its turns among the other writers, in short transactions.
pub struct Sites {
    history: Arc<History>,
    /// Not written yet. Only spaces that take visitors have an entry.
    bots: Mutex<BTreeMap<(SpaceId, Date), (Time, i64)>>,
}

impl Sites {
    pub fn new(history: Arc<History>) -> Self {
        Self { history, bots: Mutex::default() }
    }
}

/// A space's visits or views that overlap `range`. One of zero length overlaps the range that holds its instant.
pub(super) async fn overlapping<E: EntityTrait>(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    range: &Range<Time>,
) -> Result<Select<E>> {
    let (start, end) = (|| Expr::col("started_at"), || Expr::col("ended_at"));
    let of_space = || Condition::all().add(Expr::col("space").eq(&**space));
    // The sums keep the planner from the wrong one of two indexes.
    let under_way = of_space().add(end().gt(range.start.0)).add(start().add(0).lt(range.start.0));
    let earliest = first_start(db, E::find().filter(under_way)).await?.unwrap_or(range.start.0);
    let reaches = end().add(0).gt(range.start.0).or(start().add(0).gte(range.start.0));
    Ok(E::find().filter(of_space().add(start().between(earliest, range.end.0 - 1)).add(reaches)))
}

pub(super) async fn first_start<E: EntityTrait>(db: &impl ConnectionTrait, rows: Select<E>) -> Result<Option<i64>> {
    let first = rows.select_only().expr(Expr::cust("MIN(started_at + 0)"));
    Ok(first.into_tuple::<Option<i64>>().one(db).await?.flatten())
}
