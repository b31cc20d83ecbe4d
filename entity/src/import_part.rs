//! Some rows of an import. Those of sessions are kept after it, so that it and the imports that overlap it can be undone.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "import_parts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub job: i64,
    /// Counts from zero, in the order in which the parts are applied.
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i64,
    pub space: String,
    /// The lowest and the highest user id in `content`, by which an erasure finds its user's parts.
    pub first_user: String,
    pub last_user: String,
    /// The first start and the last end in `content`, by which an undo and retention find the part.
    pub started_at: i64,
    pub ended_at: i64,
    /// JSON.
    pub content: String,
}

no_relations!();
