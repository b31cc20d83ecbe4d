//! The concurrency curve of one UTC day: how many were online at the same time, in time buckets. It is a cache computed
//! from the rows of history.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "curves")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// `users`, `sessions` or `visitors`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub kind: String,
    /// The UTC midnight at which the day starts.
    #[sea_orm(primary_key, auto_increment = false)]
    pub day: i64,
    /// Zero if the buckets are up to date. Each write that affects the day sets a new non-zero value, so the job that
    /// recomputes the buckets can detect a concurrent write.
    pub stale: i64,
    /// When to recompute a stale day, or to merge an old day's buckets into longer ones.
    pub due_at: i64,
    /// Retention has deleted the rows before this time, so the buckets before it are never recomputed.
    pub sealed_at: i64,
    /// The length of a bucket: `1m`, `1h` or `1d`.
    pub step: String,
    /// A JSON list of `[at, peak, peak_at, area]`, without the empty buckets.
    pub buckets: String,
}

no_relations!();
