//! Keeps ClickHouse in step with the database.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{duty::Lease, node::Node};
use crate::{
    history::{ClickHouse, History},
    metrics::Metrics,
    settings::Settings,
};

/// ClickHouse wants few and large inserts.
const COPY_EVERY: Duration = Duration::from_secs(1);

/// On a thread of its own, since a batch can be large.
pub async fn keep_copy(node: Arc<Node>) {
    let (Some(clickhouse), Ok(place)) = (node.clickhouse.clone(), node.pools.copies.enter()) else { return };
    let copying =
        async move || copy(&clickhouse, &node.history, &node.settings, &node.engine.metrics, &node.stopping).await;
    _ = place.run(copying).await;
}

/// Until `stop`. It takes a lease even on a single node, because `rollcall backfill` may run beside that.
pub async fn copy(
    clickhouse: &ClickHouse,
    history: &History,
    settings: &Settings,
    metrics: &Metrics,
    stop: &CancellationToken,
) {
    let failing = &metrics.clickhouse_failing;
    let work = async || {
        loop {
            let copied = clickhouse.catch_up(history).await;
            match (&copied, failing.set(copied.is_err().into())) {
                (Ok(_), 1) => tracing::info!("ClickHouse is being written again"),
                (Err(error), 0) => tracing::warn!(error = ?format!("{error:#}"), "the copy in ClickHouse has to wait"),
                _ => {}
            }
            if !copied.unwrap_or(false) {
                tokio::time::sleep(COPY_EVERY).await;
            }
        }
    };
    let lease = Lease::new(history, "clickhouse", settings);
    lease.hold(stop, async || _ = stop.run_until_cancelled(work()).await).await;
}
