//! How many were online during one UTC day.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "curves")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// `users`, `sessions` or `visitors`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub kind: String,
    /// Its midnight.
    #[sea_orm(primary_key, auto_increment = false)]
    pub day: i64,
    /// Zero while the buckets are up to date; otherwise it tells the latest change from earlier ones.
    pub stale: i64,
    /// When to sweep the day, or to thin its buckets.
    pub due_at: i64,
    /// Retention has removed rows before this time, so the buckets there are never swept again.
    pub sealed_at: i64,
    /// `1m`, `1h` or `1d`.
    pub step: String,
    /// A JSON list of `[at, peak, peak_at, area]`, without the empty buckets.
    pub buckets: String,
}

no_relations!();
