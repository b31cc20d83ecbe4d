//! A user's ended spans of one local day, summed for one department and position.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "days")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// `yyyymmdd`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub date: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub user: String,
    /// An empty string if the user had none, because a primary key column cannot be null. The same goes for `position`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub department: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: String,
    pub active_ms: i64,
    pub idle_ms: i64,
    pub excluded_ms: i64,
    /// What corrections have added to the online time, or taken from it.
    pub corrected_ms: i64,
    /// A JSON object: credited milliseconds by status.
    pub status_ms: String,
    pub sessions: i32,
    /// `OPEN` and zero if all the time is voided, or if the user is anonymised.
    pub first_online_at: i64,
    pub last_offline_at: i64,
}

no_relations!();
