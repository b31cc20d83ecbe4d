//! One unbroken stretch of a user being online.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "periods")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub space: String,
    pub user: String,
    pub started_at: i64,
    pub ended_at: i64,
    pub end_reason: Option<String>,
    pub version: i64,
}

no_relations!();
