//! A part of a period with one state, status, department and position. No ended span crosses a UTC midnight.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "spans")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub user: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub started_at: i64,
    pub ended_at: i64,
    pub period: String,
    pub state: String,
    /// Why the time is not credited, if it is not.
    pub excluded: Option<String>,
    pub status: String,
    pub department: Option<String>,
    pub position: Option<String>,
    /// Null where the span only carries on its neighbour, as after a midnight.
    pub version: Option<i64>,
}

no_relations!();
