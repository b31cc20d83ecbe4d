//! All users' time in one department and position, on one day or in one month, so that a summary reads few rows.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "unit_totals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// Whether the row sums the whole month that begins on `date`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub monthly: bool,
    /// `yyyymmdd`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub date: i32,
    /// An empty string if the users had none. The same goes for `position`.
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
    /// How many rows of `days` it sums. It is deleted when none is left.
    pub day_rows: i64,
}

no_relations!();
