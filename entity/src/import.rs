//! An import that has been made.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "imports")]
pub struct Model {
    /// That of its job. It is also the `version` of the sessions and spans that it added.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub space: String,
    pub kind: String,
    pub at: i64,
    pub actor_kind: String,
    pub actor_id: Option<String>,
    pub row_count: i64,
    pub added_ms: i64,
    pub parts: i64,
    /// The start of its earliest session.
    pub first_start: i64,
    pub state: String,
}

no_relations!();
