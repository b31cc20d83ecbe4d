//! What a node of a cluster knows and has not been able to tell Redis. It is read only if that node dies meanwhile.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "unsaved")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub node: String,
    pub noted_at: i64,
    /// A JSON object. It names connections, and no user.
    pub facts: String,
}

no_relations!();
