//! The outbox for the ClickHouse copy of history. Each row describes work that ClickHouse has yet to receive, and is
//! inserted in the same transaction as the write that caused it.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "unmirrored")]
pub struct Model {
    /// Counts up in commit order, without gaps.
    #[sea_orm(primary_key, auto_increment = false)]
    pub version: i64,
    pub space: String,
    pub noted_at: i64,
    /// The earliest day whose totals it can change, as `yyyymmdd`.
    pub first_date: i32,
    /// About how many rows it concerns.
    pub weight: i32,
    /// JSON.
    pub work: String,
}

no_relations!();
