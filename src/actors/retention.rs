//! Applies the retention settings at start-up and then every hour, and stores the days that are over.

use std::{sync::Arc, time::Duration};

use super::node::Node;
use crate::{
    clock::Clock,
    history::{self, Keep},
};

const EVERY: Duration = Duration::from_secs(3600);
const EVENTS_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(60);
const ROLL_UP_EVERY: Duration = Duration::from_secs(60);

/// Every node does this. They take turns at the database, so no row is removed or archived twice.
pub async fn retain(node: Arc<Node>) {
    tokio::join!(retain_ledger(&node), retain_events(&node));
}

/// The feed, and the mirror's log. More often than the ledger, because they gain far more rows.
async fn retain_events(node: &Node) {
    let kept = node.settings.retention.events;
    loop {
        if let Err(error) = node.history.expire_events(Clock::wall() - kept).await {
            tracing::debug!(error = ?error.to_string(), "the retention of events has to wait");
        }
        if node.history.give_up_stale_copy(Clock::wall()).await.unwrap_or(false) {
            tracing::error!("ClickHouse has not been written for two weeks; it will need `rollcall backfill`");
        }
        tokio::time::sleep(kept.min(EVENTS_EVERY)).await;
    }
}

async fn retain_ledger(node: &Arc<Node>) {
    let Some(keep) = node.settings.retention.keep() else { return };
    loop {
        let pause = match expire(node, keep).await {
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
    let (place, node) = (node.pools.chores.enter()?, node.clone());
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

/// Stores curves and sites' days, and removes old visits. It never looks at a space in which nothing has happened.
pub async fn roll_up(node: Arc<Node>) {
    loop {
        let of_node = node.clone();
        let tend = async move || {
            let now = of_node.engine.clock.now();
            of_node.history.store_due_curves(now).await?;
            of_node.visitors.sites.tend(of_node.settings.visitors.keep, now).await
        };
        if let Err(error) = async { anyhow::Ok(node.pools.chores.enter()?.run(tend).await??) }.await {
            tracing::warn!(error = ?error.to_string(), "storing the days that are over has to wait");
        }
        tokio::time::sleep(ROLL_UP_EVERY).await;
    }
}
