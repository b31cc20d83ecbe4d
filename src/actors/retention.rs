//! Applies the retention settings: at start-up, and then every hour.

use std::{sync::Arc, time::Duration};

use super::Node;
use crate::history::{self, Keep};

const EVERY: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// Every node does this. They take turns at the database, so no row is removed or archived twice.
pub async fn retain(node: Arc<Node>) {
    let Some(keep) = node.settings.retention.keep() else { return };
    loop {
        let pause = match expire(&node, keep).await {
            Ok(()) => EVERY,
            Err(error) => {
                tracing::warn!(error = ?error.to_string(), "retention has to wait");
                RETRY_AFTER
            }
        };
        tokio::time::sleep(pause).await;
    }
}

async fn expire(node: &Arc<Node>, keep: Keep) -> anyhow::Result<()> {
    let (place, node) = (node.lanes.chores.enter()?, node.clone());
    let expired = place.run(async move || -> history::Result<()> {
        let now = node.engine.clock.now();
        // A day must not be sealed while changes to it wait in the queue.
        node.flush().await?;
        for space in node.history.space_ids().await? {
            let rows = node.history.expire(&space, keep, node.settings.retention.archive.as_deref(), now).await?;
            if rows > 0 {
                tracing::info!(space = ?&*space, rows, "retention removed old rows");
            }
        }
        Ok(())
    });
    Ok(expired.await??)
}
