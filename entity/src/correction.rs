//! A change to a user's hours that lies over what was recorded.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "corrections")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub space: String,
    pub user: String,
    pub started_at: i64,
    pub ended_at: i64,
    pub action: String,
    pub status: Option<String>,
    pub reason: String,
    /// Where the user belonged at its start, as is `position`.
    pub department: Option<String>,
    pub position: Option<String>,
    /// A JSON list: where the user belonged from each time on.
    pub units: String,
    pub state: String,
    /// Rises with each approval, and is zero before it.
    pub approval: i64,
    /// Null for the API key, and for a user who has been erased. So is `decided_by`.
    pub requested_by: Option<String>,
    pub requested_at: i64,
    pub decided_by: Option<String>,
    pub decided_at: Option<i64>,
    pub note: Option<String>,
}

no_relations!();
