//! All that is kept of an erased user or space. It stops old tokens and old changes from bringing them back.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "tombstones")]
pub struct Model {
    /// A hash of the space's and the user's ids. For a whole space it equals `space_hash`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub key_hash: String,
    pub space_hash: String,
    /// Records that began at or before this version are erased.
    pub version: i64,
    /// Tokens without a later `iat` are refused.
    pub erased_at: i64,
}

no_relations!();
