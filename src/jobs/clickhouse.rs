//! Keeps the copy in ClickHouse in step with the database.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::lease::LeasedJob;
use crate::{
    history::{ClickHouse, History},
    metrics::Metrics,
    settings::Settings,
    work_pools::WorkPool,
};

/// ClickHouse wants few and large inserts.
const COPY_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct CopyJob {
    pub clickhouse: Arc<ClickHouse>,
    pub history: Arc<History>,
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    pub stop: CancellationToken,
}

impl CopyJob {
    /// Until `stop`. It takes a lease even on a single node, because `rollcall backfill` may run beside the server.
    pub async fn run(&self) {
        let lease = LeasedJob::new(&self.history, "clickhouse", &self.settings);
        lease.hold(&self.stop, async || _ = self.stop.run_until_cancelled(self.keep_copying()).await).await;
    }

    /// As [`Self::run`], on a thread of the pool, since a batch can be large.
    pub async fn run_in(&self, pool: &WorkPool) {
        let (job, Ok(reservation)) = (self.clone(), pool.reserve()) else { return };
        _ = reservation.run(async move || job.run().await).await;
    }

    async fn keep_copying(&self) {
        loop {
            let more_waits = self.clickhouse.catch_up(&self.history).await;
            match (&more_waits, self.metrics.clickhouse_failing.set(more_waits.is_err().into())) {
                (Ok(_), 1) => tracing::info!("ClickHouse is being written again"),
                (Err(error), 0) => tracing::warn!(error = ?format!("{error:#}"), "the copy in ClickHouse has to wait"),
                _ => {}
            }
            if !more_waits.unwrap_or(false) {
                sleep(COPY_EVERY).await;
            }
        }
    }
}
