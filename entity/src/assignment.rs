//! One time that a piece of work was given to a user.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "assignments")]
pub struct Model {
    /// Made by the server, and sorted by time.
    #[sea_orm(primary_key, auto_increment = false)]
    pub offer: String,
    pub space: String,
    /// The app's name for the work, which may be assigned many times.
    pub id: String,
    pub user: String,
    pub channel: String,
    pub department: Option<String>,
    pub position: Option<String>,
    pub offered_at: i64,
    pub accept_by: Option<i64>,
    pub accepted_at: Option<i64>,
    pub ended_at: i64,
    pub end_reason: Option<String>,
}

no_relations!();
