//! A site's visits of one local day, summed once the day is over.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "site_days")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// `yyyymmdd`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub date: i32,
    /// Zero if the sums are up to date. Each write that affects the day sets a new non-zero value, so the job that
    /// recomputes the sums can detect a concurrent write.
    pub stale: i64,
    /// When to recompute the sums of a stale day.
    pub due_at: i64,
    /// The end of the day, from which the retention of its visits is measured. `OPEN` once retention has deleted them.
    pub kept_since: i64,
    /// Zero until retention deletes the day's visits. After that, the end of the day in the time zone in which it was
    /// summed.
    pub sealed_at: i64,
    pub bots: i64,
    /// JSON, with the sketches of distinct visitors and addresses.
    pub sums: Option<String>,
}

no_relations!();
