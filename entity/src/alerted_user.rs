//! A user about whom an alert is firing.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "alerted_users")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub alert: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub user: String,
    pub fired_at: i64,
}

no_relations!();
