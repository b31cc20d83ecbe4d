//! Follows a shard's stream, for what other nodes do.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use tokio::{sync::mpsc, time::Instant};

use super::{
    client::{KEEP_ENTRIES_FOR, Redis},
    entry::{self, RawEntry},
    shard::Shard,
};
use crate::live::{cluster::ClusterEvent, error::Result};

const BLOCK: Duration = Duration::from_secs(1);
const READ_AT_ONCE: usize = 500;
const RETRY_AFTER: Duration = Duration::from_millis(100);

impl Redis {
    pub(super) async fn tail(&self, shard: &Shard, events: &mpsc::Sender<ClusterEvent>) {
        loop {
            if let Err(error) = self.follow(shard, events).await {
                tracing::debug!(%error, "a stream is not being followed");
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// Reads on a connection of its own, since it blocks. Ends when the shared one is dialled again, which may have
    /// led to another master.
    async fn follow(&self, shard: &Shard, events: &mpsc::Sender<ClusterEvent>) -> Result<()> {
        let Some(generation) = self.connection.generation() else { return Ok(()) };
        let (mut connection, _) = self.dialer.dial().await?;
        let mut latest = redis::cmd("XREVRANGE");
        let latest: Vec<RawEntry> =
            latest.arg(&shard.changes).arg(("+", "-", "COUNT", 1)).query_async(&mut connection).await?;
        let mut cursor = latest.into_iter().next().map_or_else(|| "0".to_owned(), |(id, _)| id);
        _ = events.send(ClusterEvent::Gap).await;

        let mut caught_up = Instant::now();
        while self.connection.generation() == Some(generation) {
            let mut read = redis::cmd("XREAD");
            read.arg(("COUNT", READ_AT_ONCE, "BLOCK", BLOCK.as_millis() as u64, "STREAMS", &shard.changes, &cursor));
            let streams: Option<Vec<(String, Vec<RawEntry>)>> = read.query_async(&mut connection).await?;
            let entries = streams.into_iter().flatten().next().map(|(_, entries)| entries).unwrap_or_default();
            if caught_up.elapsed() > KEEP_ENTRIES_FOR - BLOCK {
                // Entries may have been trimmed unread.
                return Ok(());
            } else if entries.len() < READ_AT_ONCE {
                caught_up = Instant::now();
            }
            for raw in entries {
                if !entry::is_from(&raw, &self.origin) {
                    let event = entry::parse(&raw);
                    shard.unread.fetch_or(matches!(&event, ClusterEvent::Changed(change) if change.durable), Relaxed);
                    _ = events.send(event).await;
                }
                cursor = raw.0;
            }
        }
        Ok(())
    }
}
