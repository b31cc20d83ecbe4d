//! One administrative change, and who made it.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_entries")]
pub struct Model {
    /// It increases in commit order, and is roughly the commit time in microseconds.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub space: String,
    pub at: i64,
    pub actor_kind: String,
    /// Null for the API key.
    pub actor_id: Option<String>,
    pub actor_name: Option<String>,
    pub ip: Option<String>,
    pub action: String,
    pub target: String,
    /// JSON, as is `after`.
    pub before: Option<String>,
    pub after: Option<String>,
}

no_relations!();
