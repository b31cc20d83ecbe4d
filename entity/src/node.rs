//! One run of a server process, and when it last recorded that it was alive.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "nodes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub alive_at: i64,
    /// When a cluster's node last knew that history and the live store agreed. A single node always knows.
    pub watched_until: Option<i64>,
}

no_relations!();
