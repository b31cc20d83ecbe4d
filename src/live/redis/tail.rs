//! Follows a shard's two streams, for what other nodes do.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use futures_util::future::try_join_all;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};

use super::{
    client::{KEEP_ENTRIES_FOR, Redis},
    entry::{self, RawEntry},
    scripts::STREAM_ENDS,
    shard::{EntryId, Shard},
};
use crate::{
    directory::SpaceId,
    live::{
        cluster::ClusterEvent,
        error::{Away, Result},
        store::Store,
    },
};

const BLOCK: Duration = Duration::from_secs(1);
const READ_AT_ONCE: usize = 500;
const RETRY_AFTER: Duration = Duration::from_millis(100);
const CATCH_UP_WITHIN: Duration = Duration::from_secs(3);

impl Redis {
    pub(super) async fn tail(&self, shard: &Shard, events: &mpsc::Sender<ClusterEvent>) {
        loop {
            shard.followed.send_replace(None);
            if let Err(error) = self.follow(shard, events).await {
                tracing::debug!(%error, "a stream is not being followed");
            }
            shard.followed.send_replace(None);
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// Reads on a connection of its own, since it blocks. Ends when the shared one is dialled again, which may have
    /// led to another master.
    async fn follow(&self, shard: &Shard, events: &mpsc::Sender<ClusterEvent>) -> Result<()> {
        let Some(generation) = self.connection.generation() else { return Ok(()) };
        let (mut connection, _) = self.dialer.dial().await?;
        // News first, since it has the `meta` with which a user enters a room.
        let (streams, mut cursors) = ([&shard.news, &shard.changes], [EntryId::default(); 2]);
        for (stream, cursor) in streams.iter().zip(&mut cursors) {
            let mut latest = redis::cmd("XREVRANGE");
            let latest: Vec<RawEntry> =
                latest.arg(stream).arg(("+", "-", "COUNT", 1)).query_async(&mut connection).await?;
            *cursor = latest.first().map(|(id, _)| id.parse()).transpose()?.unwrap_or_default();
        }
        _ = events.send(ClusterEvent::Gap).await;

        let mut caught_up = Instant::now();
        while self.connection.generation() == Some(generation) {
            let (handled, when_handled) = oneshot::channel();
            _ = events.send(ClusterEvent::Mark(handled)).await;
            _ = when_handled.await;
            shard.followed.send_replace(Some(cursors));

            let mut read = redis::cmd("XREAD");
            read.arg(("COUNT", READ_AT_ONCE, "BLOCK", BLOCK.as_millis() as u64, "STREAMS", &streams[..]));
            read.arg(&cursors.map(|cursor| cursor.to_string())[..]);
            let read: Option<Vec<(String, Vec<RawEntry>)>> = read.query_async(&mut connection).await?;
            let read = read.unwrap_or_default();
            if caught_up.elapsed() > KEEP_ENTRIES_FOR - BLOCK {
                // Entries may have been trimmed unread.
                return Ok(());
            } else if read.iter().all(|(_, entries)| entries.len() < READ_AT_ONCE) {
                caught_up = Instant::now();
            }
            for (stream, entries) in read {
                for raw in entries {
                    cursors[usize::from(stream == shard.changes)] = raw.0.parse()?;
                    if !entry::is_from(&raw, &self.origin) {
                        shard.unread.fetch_or(stream == shard.changes, Relaxed);
                        _ = events.send(entry::parse(&raw)).await;
                    }
                }
            }
        }
        Ok(())
    }

    /// Implements [`Store::catch_up`].
    pub(super) async fn follow_to_the_end(&self, space: &SpaceId) -> Result<bool> {
        self.require_lease()?;
        let followed = try_join_all(self.shards.iter().map(|shard| self.follow_to_the_end_of(shard, space))).await?;
        Ok(!followed.contains(&false) && !self.is_disturbed())
    }

    async fn follow_to_the_end_of(&self, shard: &Shard, space: &SpaceId) -> Result<bool> {
        let mut script = STREAM_ENDS.key([&shard.news, &shard.changes, &shard.epoch].as_slice());
        script.key(shard.records(space)).key(&shard.spaces).arg(&**space);
        let (epoch, news, changes): (Option<String>, String, String) = self.connection.run(&script).await?;
        self.disturbed.fetch_or(epoch != shard.status.lock().epoch, Relaxed);
        let (ends, mut followed): ([EntryId; 2], _) = ([news.parse()?, changes.parse()?], shard.followed.subscribe());
        let is_behind = |cursors: [EntryId; 2]| cursors.into_iter().zip(ends).any(|(cursor, end)| cursor < end);
        match timeout(CATCH_UP_WITHIN, followed.wait_for(|cursors| !cursors.is_some_and(is_behind))).await {
            Ok(Ok(cursors)) => Ok(cursors.is_some()),
            _ => Err(Away("this node is behind the others".into())),
        }
    }
}
