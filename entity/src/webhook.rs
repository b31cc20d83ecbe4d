//! A webhook endpoint's delivery position in the event feed.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "webhooks")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub cursor: i64,
    /// When delivery of the next event first failed. Null if it has not failed.
    pub failing_since: Option<i64>,
}

no_relations!();
