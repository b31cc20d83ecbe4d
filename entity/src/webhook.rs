//! How far an endpoint has got in the feed.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "webhooks")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub cursor: i64,
    /// When the next event was first refused.
    pub failing_since: Option<i64>,
}

no_relations!();
