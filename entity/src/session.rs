//! A session: one tab, app or device of a user, from when it connected until it ended.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "sessions")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub space: String,
    pub user: String,
    pub started_at: i64,
    pub ended_at: i64,
    pub end_reason: Option<String>,
    pub last_input_at: i64,
    pub department: Option<String>,
    pub position: Option<String>,
    pub transport: String,
    pub device: Option<String>,
    pub ip: Option<String>,
    pub user_agent: Option<String>,
    pub version: i64,
}

no_relations!();
