//! A site visitor's latest live record, kept for as long as it may be needed to restore their visit after a restart.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "visitors")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    pub record_version: i64,
    pub dormant_since: i64,
    pub record: String,
}

no_relations!();
