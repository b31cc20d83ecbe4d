//! Removes old rows, makes partitions for new ones, and stores the sums of the days that are over.
//!
//! Every node does this, and repeating a step is harmless. Only the archiving of history needs a lease, so that no row
//! is archived on two nodes.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::lease::LeasedJob;
use crate::{
    actors::persistence::Persistence,
    clock::Clock,
    history::{self, History, Sites, TrustedTime},
    settings::Settings,
    work_pools::WorkPool,
};

const HISTORY_EVERY: Duration = Duration::from_secs(3600);
/// More often than history, because the feed gains far more rows.
const EVENTS_EVERY: Duration = Duration::from_secs(60);
const DAYS_EVERY: Duration = Duration::from_secs(60);
const PARTITIONS_EVERY: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct RetentionJob {
    pub history: Arc<History>,
    pub sites: Arc<Sites>,
    pub persistence: Persistence,
    pub time: Arc<TrustedTime>,
    pub settings: Arc<Settings>,
    pub pool: WorkPool,
    pub stopping: CancellationToken,
}

impl RetentionJob {
    /// Removes old events, and gives up a ClickHouse copy that nobody keeps up. Runs for ever.
    pub async fn expire_events(&self) {
        let kept = self.settings.retention.events;
        loop {
            if let Err(error) = self.history.expire_events(self.time.now() - kept).await {
                tracing::debug!(error = ?error.to_string(), "the retention of events has to wait");
            }
            if self.history.give_up_stale_copy(self.time.now()).await.unwrap_or(false) {
                tracing::error!("ClickHouse has not been written for two weeks; it will need `rollcall backfill`");
            }
            sleep(kept.min(EVENTS_EVERY)).await;
        }
    }

    /// Removes old entries of the audit trail. Runs for ever, unless all are kept.
    pub async fn expire_audit(&self) {
        let Some(kept) = self.settings.retention.audit else { return };
        loop {
            if let Err(error) = self.history.expire_audit(self.time.now() - kept).await {
                tracing::warn!(error = ?error.to_string(), "the retention of the audit trail has to wait");
            }
            sleep(kept.min(HISTORY_EVERY)).await;
        }
    }

    /// Removes old sessions, spans and days. Runs for ever.
    pub async fn expire_history(&self) {
        loop {
            let mut expired = Ok(());
            let expire = async || expired = self.in_pool(async move |job| job.expire_spaces().await).await;
            if !matches!(self.history.expires_anything(self.settings.retention.usual()).await, Ok(false)) {
                LeasedJob::new(&self.history, "retention", &self.settings)
                    .hold_if_in_cluster(&self.stopping, expire)
                    .await;
            }
            if let Err(error) = &expired {
                tracing::warn!(error = ?error.to_string(), "retention has to wait");
            }
            sleep(if expired.is_ok() { HISTORY_EVERY } else { RETRY_AFTER }).await;
        }
    }

    /// Makes partitions before they are needed, so that no live write has to wait for one. Runs for ever.
    pub async fn make_partitions(&self) {
        loop {
            let made = self.history.make_partitions_ahead(Clock::wall()).await;
            if let Err(error) = &made {
                tracing::warn!(error = ?error.to_string(), "making partitions has to wait");
            }
            sleep(if made.is_ok() { PARTITIONS_EVERY } else { RETRY_AFTER }).await;
        }
    }

    /// Stores curves and sites' days, and removes old visits. It never looks at a space in which nothing has happened.
    /// Runs for ever.
    pub async fn store_days(&self) {
        let store = async |job: Self| {
            job.time.save().await?;
            let now = job.time.now();
            job.history.store_due_curves(now).await?;
            job.sites.tend(job.settings.visitors.keep, now).await
        };
        loop {
            if let Err(error) = self.in_pool(store).await {
                tracing::warn!(error = ?error.to_string(), "storing the days that are over has to wait");
            }
            sleep(DAYS_EVERY).await;
        }
    }

    async fn expire_spaces(&self) -> history::Result<()> {
        let (now, usual) = (self.time.now(), self.settings.retention.usual());
        // A day must not be sealed while changes to it wait in the queue.
        self.persistence.flush().await?;
        for (space, rows) in self.history.expire(usual, self.settings.retention.archive.as_deref(), now).await? {
            tracing::info!(space = ?&*space, rows, "retention removed old rows");
        }
        Ok(())
    }

    async fn in_pool(
        &self,
        work: impl AsyncFnOnce(Self) -> history::Result<()> + Send + 'static,
    ) -> anyhow::Result<()> {
        let job = self.clone();
        Ok(self.pool.reserve()?.run(async move || work(job).await).await??)
    }
}
