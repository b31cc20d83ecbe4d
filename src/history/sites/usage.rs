//! How many bytes of visitors' history each address and each space has stored today, on all nodes together.
//!
//! The totals are rows of `counters`, named `visitor_bytes DAY ACCOUNT`. An account is a short hash, not an id.

use std::collections::HashMap;

use rollcall_entity::counter;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::store::Sites;
use crate::{
    history::db::{error::Result, sql::upsert},
    time::Time,
};

const PREFIX: &str = "visitor_bytes";

/// Bytes by account.
pub type Usage = HashMap<String, u64>;

impl Sites {
    /// Adds to the totals of the UTC day that starts at `day`, and returns all of them. It takes the write lock only
    /// if there is something to add, and then also deletes the totals of earlier days.
    pub async fn add_usage(&self, day: Time, added: &Usage) -> Result<Usage> {
        let today = format!("{PREFIX} {:015} ", day.0);
        if added.is_empty() {
            return totals(&self.history.public, &today).await;
        }
        let transaction = self.history.begin_unsynced_write().await?;
        let (mut totals, mut rows) = (totals(&*transaction, &today).await?, Vec::new());
        for (account, bytes) in added {
            let total = totals.entry(account.clone()).or_default();
            *total += bytes;
            rows.push(counter::Model { name: format!("{today}{account}"), value: total.cast_signed() });
        }
        upsert::<counter::Entity>(&*transaction, rows).await?;
        counter::Entity::delete_many()
            .filter(counter::Column::Name.between(PREFIX, &today))
            .exec(&*transaction)
            .await?;
        transaction.commit().await?;
        Ok(totals)
    }
}

async fn totals(db: &impl ConnectionTrait, prefix: &str) -> Result<Usage> {
    let rows =
        counter::Entity::find().filter(counter::Column::Name.between(prefix, &format!("{prefix}~"))).all(db).await?;
    Ok(rows.into_iter().map(|row| (row.name[prefix.len()..].to_owned(), row.value.cast_unsigned())).collect())
}
