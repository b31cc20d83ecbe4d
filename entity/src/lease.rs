//! Which node does a job that only one may do.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "leases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub duty: String,
    pub holder: String,
    /// Changes with every renewal.
    pub renewal: i64,
}

no_relations!();
