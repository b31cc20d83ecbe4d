//! An alert's rule, and whether it is currently firing.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "alerts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// JSON.
    pub rule: String,
    /// JSON: when the alert fired, and at what count. Null if it is not firing.
    pub firing: Option<String>,
}

no_relations!();
