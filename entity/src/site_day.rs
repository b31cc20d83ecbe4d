//! A site's visits of one local day, summed once the day is over.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "site_days")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    /// `yyyymmdd`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub date: i32,
    /// Zero while the sums are up to date; otherwise it tells the latest change from earlier ones.
    pub stale: i64,
    /// When to sum the day.
    pub due_at: i64,
    /// The day's end, until retention removes its visits; from then on `OPEN`.
    pub kept_since: i64,
    /// Zero until then, and from then on the end that the day had when it was summed.
    pub sealed_at: i64,
    pub bots: i64,
    /// JSON, with the sketches of distinct visitors and addresses.
    pub sums: Option<String>,
}

no_relations!();
