//! A report that is sent regularly.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "schedules")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// The user whom its query names, so that an erasure finds it.
    pub user: Option<String>,
    /// JSON: what is sent, when and to whom.
    pub plan: String,
    /// JSON: what is due next, what is being sent, and the last result.
    pub progress: String,
    /// When there is next something to do.
    pub wake_at: i64,
    /// If this is in the future, a wrong clock has worked out `wake_at`.
    pub saved_at: i64,
}

no_relations!();
