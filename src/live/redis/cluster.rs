//! Implements [`Cluster`] for Redis.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::client::Redis;
use crate::{
    directory::{Key, SpaceId},
    live::{
        cluster::{Cluster, ClusterEvent, Members, WakeTime},
        error::Result,
    },
    presence::{Change, NodeId, Record},
    time::Time,
};

const ASK_SENTINELS_EVERY: Duration = Duration::from_secs(1);

#[async_trait]
impl Cluster for Redis {
    async fn join(&self, now: Time) -> Result<Members> {
        self.take_lease(now).await
    }

    async fn renew(&self, now: Time, restoring: bool) -> Result<Members> {
        let renewed = self.renew_lease(now, restoring).await;
        self.renewal_failed.store(renewed.is_err(), Relaxed);
        renewed.inspect_err(|_| self.reaping.store(false, Relaxed))
    }

    fn is_excluded(&self) -> bool {
        self.excluded.load(Relaxed)
    }

    async fn count_others(&self) -> Result<usize> {
        Ok(self.other_leases().await?.0.len())
    }

    async fn resign(&self, now: Time) -> Result<()> {
        self.end_lease(now).await
    }

    async fn remove_lease(&self, node: NodeId) -> Result<()> {
        self.connection.query(redis::cmd("HDEL").arg(self.shared_key("leases")).arg(node.to_string())).await
    }

    async fn requeue_lost(&self, thorough: bool) -> Result<Vec<Arc<Change>>> {
        self.check_copies(thorough).await
    }

    async fn scan(&self) -> Result<Vec<(Key, Arc<Record>)>> {
        self.all_records().await
    }

    async fn restore_deadlines(&self, wake_time: WakeTime<'_>) -> Result<()> {
        self.rebuild_deadlines(wake_time).await
    }

    async fn restore_spaces(&self, spaces: &BTreeSet<SpaceId>) -> Result<()> {
        self.rebuild_spaces(spaces).await
    }

    async fn listen(&self, events: mpsc::Sender<ClusterEvent>) {
        let following_master = async {
            loop {
                tokio::time::sleep(ASK_SENTINELS_EVERY).await;
                self.connection.follow_master(&self.dialer).await;
            }
        };
        tokio::join!(join_all(self.shards.iter().map(|shard| self.tail(shard, &events))), following_master);
    }
}
