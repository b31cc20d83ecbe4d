//! A time for which a user is expected.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "shifts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub user: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub started_at: i64,
    pub ended_at: i64,
    /// Unique in its space.
    pub id: String,
    pub department: Option<String>,
    pub position: Option<String>,
    /// A JSON list. Null if there are none.
    pub activities: Option<String>,
    /// The import that stored it, unless it has been changed since.
    pub import: Option<i64>,
}

no_relations!();
