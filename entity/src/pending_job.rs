//! Long work that has begun and is not finished: an import, a change of time zone or an erasure.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "pending_jobs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub space: String,
    /// Orders the jobs of a space.
    pub turn: i64,
    /// How many transactions have worked on the job. If this stands still, another node takes the job over.
    pub slices: i64,
    /// JSON: what to do, and how much of it is done.
    pub task: String,
}

no_relations!();
