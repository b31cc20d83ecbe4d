//! One entry of the feed.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "events")]
pub struct Model {
    /// Rises in commit order, and follows the time of the commit in microseconds.
    #[sea_orm(primary_key, auto_increment = false)]
    pub cursor: i64,
    pub id: String,
    pub kind: String,
    pub at: i64,
    pub space: String,
    /// Null for an alert.
    pub user: Option<String>,
    pub department: Option<String>,
    pub position: Option<String>,
    pub version: i64,
    /// A JSON object.
    pub data: String,
}

no_relations!();
