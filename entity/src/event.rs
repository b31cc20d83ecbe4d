//! One entry of the event feed, which API clients and webhooks read in order.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "events")]
pub struct Model {
    /// The event's position in the feed. It increases in commit order, and is roughly the commit time in microseconds.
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
