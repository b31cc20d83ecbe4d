//! Finds out whether a node is using the database, and keeps out nodes that do not share a live store.
//!
//! Two nodes that cannot see each other's users would each end the other's sessions. So one row of `leases` names the
//! live store that the database belongs to. A node with another store may take the row only while no node is alive,
//! and every write checks it, so a node that was merely frozen can write no more.

use std::time::Duration;

use rollcall_entity::{counter, lease, node};
use sea_orm::{
    ConnectionTrait, DbBackend, EntityTrait, QueryOrder, QuerySelect,
    sea_query::{LockBehavior, LockType},
};
use tokio::time::{Instant, sleep};

use super::error::Result;

/// The `duty` of the row of `leases` whose `holder` is the live store.
pub const LIVE_STORE: &str = "live store";
/// Every version writes a sign of life at least every 2 s, so a running node gets two chances.
const SILENT_FOR: Duration = Duration::from_millis(4500);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Watches the nodes' signs of life until one changes, or until all have been silent for long enough. It reads no
/// stored time as a time, so the nodes' clocks need not agree.
pub async fn is_any_alive(db: &impl ConnectionTrait) -> Result<bool> {
    // Only the columns that every version has, since this runs before a migration.
    let times = node::Entity::find().select_only().column(node::Column::AliveAt).order_by_asc(node::Column::Id);
    let signs_of_life = || times.clone().into_tuple::<i64>().all(db);
    let (first, until) = (signs_of_life().await?, Instant::now() + SILENT_FOR);
    while !first.is_empty() && Instant::now() < until {
        sleep(LOOK_EVERY).await;
        if signs_of_life().await? != first {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether it is certain that no transaction holds the write lock. Always false on SQLite, which cannot be asked.
pub async fn is_write_lock_free(db: &impl ConnectionTrait) -> bool {
    let row = counter::Entity::find_by_id("writes").lock_with_behavior(LockType::Update, LockBehavior::Nowait);
    db.get_database_backend() != DbBackend::Sqlite && row.one(db).await.is_ok()
}

pub async fn live_store(db: &impl ConnectionTrait) -> Result<Option<String>> {
    Ok(lease::Entity::find_by_id(LIVE_STORE).one(db).await?.map(|row| row.holder))
}
