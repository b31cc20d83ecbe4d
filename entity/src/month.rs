//! A user's days of one month, summed for one department and position, so that long reports read few rows.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "months")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub user: String,
    /// The first of the month, as `yyyymmdd`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub date: i32,
    /// An empty string if the user had none. The same goes for `position`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub department: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: String,
    pub active_ms: i64,
    pub idle_ms: i64,
    pub excluded_ms: i64,
    pub corrected_ms: i64,
    /// A JSON object: credited milliseconds by status.
    pub status_ms: String,
    pub sessions: i64,
    /// A bitmask of the days that have a row in `days`. The lowest bit is the first of the month.
    pub dates: i32,
}

no_relations!();
