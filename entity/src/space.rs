//! A tenant, with its settings.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "spaces")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub name: Option<String>,
    pub timezone: String,
    /// JSON: the zone in which each department's days are summed, for those that do not follow `timezone`.
    pub zones: Option<String>,
    pub public_availability: bool,
    /// JSON: how the space treats visitors.
    pub site: String,
    /// JSON: timings and whether history is kept. `retention` and `capacity` are JSON too.
    pub policy: Option<String>,
    pub retention: Option<String>,
    pub capacity: Option<String>,
    /// A JSON list, in the order that pickers show.
    pub statuses: String,
    /// A date as `yyyymmdd`. The days before it are sealed: retention has deleted their spans, so their totals are
    /// never recomputed.
    pub sealed_before: i32,
    /// When the sealed days end, in the zone that they were summed in.
    pub sealed_at: i64,
    /// JSON: the same, for the departments whose days were summed in other zones.
    pub sealed_in_zones: Option<String>,
    /// Retention has removed the sessions that ended before this.
    pub sessions_since: i64,
    /// JSON: the locked dates, with the zones that they were summed in.
    pub locks: Option<String>,
    /// While a zone or the lock changes, the next three apply to the users up to `rezoned_through`.
    pub next_timezone: Option<String>,
    pub next_zones: Option<String>,
    pub next_locks: Option<String>,
    pub rezoned_through: Option<String>,
    /// Whether an erasure of the space has begun.
    pub erasing: bool,
}

no_relations!();
