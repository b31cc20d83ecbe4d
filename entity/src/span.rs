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
    /// The version of the record that started the span, or the id of the import that added it. Null if the span was derived from its neighbour, such as the
    /// second half of a span split at UTC midnight.
    pub version: Option<i64>,
}

no_relations!();
