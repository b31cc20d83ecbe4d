//! Leases, and noticing that Redis has been away or has lost data.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::{join_all, try_join_all};
use tokio::{sync::mpsc, time::Instant};
use uuid::Uuid;

use super::{
    client::{ENTRIES_STAY, Redis},
    scripts::{RENEW, TEND},
    shard::{Shard, unreadable},
};
use crate::{
    directory::Key,
    live::{
        cluster::{Cluster, ClusterEvent, Members},
        error::{Away, Result},
        store::Store,
    },
    presence::{Change, NodeId, Record},
    time::Time,
};

/// How long reaping is held after any node last asked: time for the others to notice the same trouble and ask too.
const LONGEST_HOLD: Duration = Duration::from_secs(3);
const ASK_SENTINELS_EVERY: Duration = Duration::from_secs(1);

type Renewed = (String, bool, Option<i64>, u16, Vec<(String, String, i64)>, i64);

impl Redis {
    fn shared_key(&self, name: &str) -> String {
        format!("{{{}}}:{name}", self.settings.prefix)
    }

    async fn tend(&self, shard: &Shard) -> Result<()> {
        let mut script = TEND.key([&shard.changes, &shard.epoch, &shard.waiting, &shard.wakes].as_slice());
        script.arg((Uuid::now_v7().to_string(), ENTRIES_STAY.as_millis() as u64));
        let (epoch, waiting, unwritten, earliest, deadlines): (String, i64, String, Option<f64>, u64) =
            self.connection.run(&script).await?;
        shard.backlog.store(waiting.max(0).cast_unsigned(), Relaxed);
        shard.unread.fetch_or(waiting > 0, Relaxed);
        shard.earliest_wake.fetch_min(earliest.map_or(Time::NEVER.0, |at| at as i64), Relaxed);
        let mut seen = shard.seen.lock();
        (seen.unwritten, seen.deadlines) = (unwritten.parse()?, deadlines);
        let emptied = seen.epoch.replace(epoch.clone()).is_some_and(|before| before != epoch);
        self.disturbed.fetch_or(emptied, Relaxed);
        Ok(())
    }

    async fn call_roll(&self, now: Time, restoring: bool, starting: bool) -> Result<Members> {
        if self.connection.generation().is_none() {
            self.disturbed.fetch_or(!starting, Relaxed);
            self.connection.dial(&self.dialer).await?;
        }
        try_join_all(self.shards.iter().map(|shard| self.tend(shard))).await?;

        let (before, lease) = (*self.node.lock(), self.settings.lease);
        let hold = restoring || self.is_disturbed() && !starting;
        let mut script = RENEW.key(["leases", "hold", "outage", "shards"].map(|name| self.shared_key(name)).as_slice());
        script.arg((before.to_string(), Uuid::now_v7().to_string(), lease.as_millis() as u64, now.0)).arg((
            (lease / 2).min(LONGEST_HOLD).as_millis() as u64,
            hold,
            starting,
            self.shards.len(),
        ));
        let (node, held, back_at, shards, leases, store_time): Renewed = self.connection.run(&script).await?;
        if usize::from(shards) != self.shards.len() {
            return Err(Away(format!("redis.shards must be {shards}, as it was when this prefix was first used")));
        }
        let node = node.parse().map_err(unreadable)?;
        *self.node.lock() = node;
        self.reaping.store(!held, Relaxed);

        let disturbed = self.is_disturbed() || node != before;
        self.disturbed.store(false, Relaxed);
        *self.renewed.write() = Instant::now();
        let (back_at, store_time) = (back_at.map(Time), Some(Time(store_time)));
        let mut roll = Members { disturbed, held, back_at, store_time, ..Members::default() };
        for (node, state, alive_at) in leases {
            let node = node.parse().map_err(unreadable)?;
            match state.as_str() {
                "live" => _ = roll.live.insert(node, Time(alive_at)),
                _ => _ = roll.lost.insert(node, Time(alive_at)),
            }
            roll.claimed.extend((state == "claimed").then_some(node));
        }
        Ok(roll)
    }
}

#[async_trait]
impl Cluster for Redis {
    async fn join(&self, now: Time) -> Result<Members> {
        self.call_roll(now, false, true).await
    }

    async fn renew(&self, now: Time, restoring: bool) -> Result<Members> {
        self.call_roll(now, restoring, false).await.inspect_err(|_| self.reaping.store(false, Relaxed))
    }

    async fn others(&self) -> Result<usize> {
        let leases: Vec<String> = self.connection.query(redis::cmd("HVALS").arg(self.shared_key("leases"))).await?;
        let unclaimed = |lease: &&String| !lease.starts_with("0 ") && lease.split(' ').nth(1) == Some("0");
        Ok(leases.iter().filter(unclaimed).count().saturating_sub(1))
    }

    async fn resign(&self, now: Time) -> Result<()> {
        let node = self.node.lock().to_string();
        self.connection
            .query(redis::cmd("HSET").arg(self.shared_key("leases")).arg(node).arg(format!("0 0 {}", now.0)))
            .await
    }

    async fn bury(&self, node: NodeId) -> Result<()> {
        self.connection.query(redis::cmd("HDEL").arg(self.shared_key("leases")).arg(node.to_string())).await
    }

    async fn replay(&self, thorough: bool) -> Result<Vec<Arc<Change>>> {
        self.check_copies(thorough).await
    }

    async fn scan(&self) -> Result<Vec<(Key, Arc<Record>)>> {
        self.all_records().await
    }

    async fn listen(&self, news: mpsc::Sender<ClusterEvent>) {
        let following = async {
            loop {
                tokio::time::sleep(ASK_SENTINELS_EVERY).await;
                self.connection.follow_master(&self.dialer).await;
            }
        };
        tokio::join!(join_all(self.shards.iter().map(|shard| self.tail(shard, &news))), following);
    }
}
