//! A lease that elects one node to run a background job for the whole cluster. One more row names the live store
//! that the database belongs to.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "leases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub duty: String,
    pub holder: String,
    /// A random value that changes with every renewal. Other nodes treat the lease as expired once they have seen the
    /// same value for long enough, so their clocks need not agree.
    pub renewal: i64,
}

no_relations!();
