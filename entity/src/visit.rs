//! One unbroken stretch of a visitor being on a site.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "visits")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub space: String,
    pub visitor: String,
    pub started_at: i64,
    pub ended_at: i64,
    pub end_reason: Option<String>,
    pub version: i64,
    /// The starts of the visit's spans, as a JSON list of `[start, state, exclusion, version]`.
    pub marks: String,
    /// In a visitor's latest visit: their live record, compressed. It restores the visit after a restart.
    pub record: Option<String>,
}

no_relations!();
