//! Stopping a node while Redis is away.
//!
//! The inputs that wait for Redis would end with the process, and users who had left meanwhile would be credited up to
//! the node's last sign of life. So the user actors apply those inputs to their own copies of the records, and the
//! changes go straight to history. Redis is later restored from there.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::timeout;

use crate::{actors::user::Engine, live::BATCH};

/// A job that waits for the store checks several times within this time whether it should go on without it.
const ACTORS_END_WITHIN: Duration = Duration::from_millis(700);

/// If jobs are waiting for the live store, has them finish without it.
pub async fn finish_without_store(engine: &Engine) {
    if engine.actors() > 0 && engine.store.is_disturbed() {
        engine.uncommitted.open();
        _ = timeout(ACTORS_END_WITHIN, engine.until_no_actors()).await;
    }
}

/// Skips the users for whom history has a newer record, since other nodes have gone on with them.
pub async fn write_uncommitted(engine: &Engine) -> anyhow::Result<()> {
    for users in Vec::from_iter(engine.uncommitted.take()).chunks(BATCH) {
        let stored = try_join_all(users.iter().map(|(key, _)| engine.lookups.find(key))).await?;
        let mut entries = Vec::new();
        for ((_, changes), stored) in users.iter().zip(stored) {
            if stored.and_then(|user| user.record).is_some_and(|record| record.version <= changes.base_version) {
                entries.extend_from_slice(&changes.entries);
            }
        }
        engine.archive.write(&entries).await?;
    }
    Ok(())
}
