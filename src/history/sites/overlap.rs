//! Selects the visits or views that overlap a range of time.

use std::ops::Range;

use rollcall_entity::visit;
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, Select, sea_query::Expr};

use crate::{
    directory::SpaceId,
    history::{
        db::{error::Result, sql::first_start},
        partitions::pruning::Pruning,
    },
    time::Time,
};

/// Selects a space's visits or views that overlap `range`. A row of zero length counts if its instant is in the range.
pub async fn overlapping<E: EntityTrait>(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    range: &Range<Time>,
) -> Result<Select<E>> {
    let (start, end) = (|| Expr::col("started_at"), || Expr::col("ended_at"));
    let of_space = |pruning: Pruning| pruning.touching(range.clone()).add(Expr::col("space").eq(&**space));
    let (visits, rows) = (of_space(Pruning::of::<visit::Entity>(db).await?), of_space(Pruning::of::<E>(db).await?));
    // Both times are indexed. Adding 0 to one stops the query planner from using its index, so it uses the other.
    // A view lies within its visit, so views need no index of their ends.
    let under_way = visits.add(end().gt(range.start.0)).add(start().add(0).lt(range.start.0));
    let earliest = first_start(db, visit::Entity::find().filter(under_way)).await?.unwrap_or(range.start.0);
    let reaches = end().add(0).gt(range.start.0).or(start().add(0).gte(range.start.0));
    Ok(E::find().filter(rows.add(start().between(earliest, range.end.0 - 1)).add(reaches)))
}
