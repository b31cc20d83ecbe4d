//! A page view: one page that a site visitor had open in one tab.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "views")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub space: String,
    pub visitor: String,
    pub started_at: i64,
    pub ended_at: i64,
    pub end_reason: Option<String>,
    pub version: i64,
    pub url: String,
    pub title: Option<String>,
    pub page: Option<String>,
    pub referrer: Option<String>,
    pub address: Option<String>,
}

no_relations!();
