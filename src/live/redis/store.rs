//! Implements [`Store`] and [`Queue`] for Redis.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use async_trait::async_trait;

use super::{client::Redis, scripts::PUBLISH, shard::to_json};
use crate::{
    directory::{AssignmentId, Key, RoomId, SpaceId},
    ledger::{Entry, SignOfLife},
    live::{
        claim::Claim,
        error::Result,
        notices::NoticeContent,
        queue::{Backlog, Batch, Queue},
        signal::Signal,
        store::{Store, Stored, Write, WriteId},
    },
    presence::{MetaChange, MetaEdit, NodeId, NoticeId, RoomMessage, RoomMetas, roster::Member},
    time::Time,
};

/// With no renewal for this long, Redis or this node has stalled, even though no command has timed out.
const OVERDUE: Duration = Duration::from_millis(1500);
/// The size that is assumed for an entry when the queue is compared with `limits.backlog`.
const ENTRY_BYTES: u64 = 2048;
/// Replaces `limits.backlog` while Redis is out of memory. Online users' changes are still stored then, and if the
/// database is away too, they must not take Redis far past its limit.
const BACKLOG_BYTES_WHEN_FULL: u64 = 8 << 20;
/// Longer than the Redis client goes on repeating a command.
const PUBLISHED_MARK_MS: u64 = 20_000;

#[async_trait]
impl Store for Redis {
    fn node(&self) -> NodeId {
        *self.node.lock()
    }

    fn is_disturbed(&self) -> bool {
        self.disturbed.load(Relaxed) || self.renewed_at.read().elapsed() > OVERDUE.max(self.settings.lease / 4)
    }

    fn is_out_of_memory(&self) -> bool {
        self.is_any_shard_full()
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored>> {
        self.load_record(key).await
    }

    async fn commit(&self, write: &Write) -> Result<bool> {
        self.commit_record(write).await
    }

    async fn forget(&self, key: &Key, write: WriteId) -> Result<()> {
        self.forget_record(key, write).await
    }

    async fn records_of(&self, space: &SpaceId) -> Result<Vec<Member>> {
        let shards = futures_util::future::try_join_all(self.shards.iter().map(|shard| self.records_in(shard, space)));
        Ok(shards.await?.into_iter().flatten().map(|(user, stored)| (user, stored.record)).collect())
    }

    async fn catch_up(&self, space: &SpaceId) -> Result<bool> {
        self.follow_to_the_end(space).await
    }

    async fn edit_metas(&self, key: &Key, edits: Vec<MetaEdit>) -> Result<MetaChange> {
        self.write_metas(key, edits).await
    }

    async fn metas(&self, space: &SpaceId, room: &RoomId, members: &[Member]) -> Result<Vec<RoomMetas>> {
        self.read_metas(space, room, members).await
    }

    async fn publish(&self, message: &RoomMessage) -> Result<()> {
        self.require_lease()?;
        // The sender's shard, so that their messages keep their order.
        let shard = self.shard(&message.from);
        let mut script = PUBLISH.key(&shard.news);
        script.key(shard.published(rand::random())).arg((&self.origin, to_json(message), PUBLISHED_MARK_MS));
        self.connection.run(&script).await
    }

    async fn keep_notice(&self, id: NoticeId, content: &NoticeContent, lasts: Duration) -> Result<()> {
        self.write_notice(id, content, lasts).await
    }

    async fn notices(&self, ids: &[NoticeId]) -> Result<Vec<NoticeContent>> {
        self.read_notices(ids).await
    }

    async fn claim_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<Claim> {
        self.store_claim(space, id, claim).await
    }

    async fn release_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<()> {
        self.remove_claim(space, id, claim).await
    }

    async fn claim_due(&self, now: Time) -> Result<Vec<Key>> {
        if self.reaping.load(Relaxed) && !self.is_disturbed() { self.claim_wakes(now).await } else { Ok(Vec::new()) }
    }

    async fn broadcast(&self, signal: &Signal) -> Result<()> {
        self.append(&self.shards[0], "signal", to_json(signal)).await.map(drop)
    }

    fn records(&self) -> u64 {
        self.shards.iter().map(|shard| shard.status.lock().deadlines).sum()
    }
}

#[async_trait]
impl Queue for Redis {
    async fn note_alive(&self, sign: SignOfLife) {
        self.taken.lock().alive = Some(Entry::Alive { node: self.node(), sign });
    }

    async fn take(&self, now: Time, most: usize) -> Result<Batch> {
        Ok(self.take_entries(now, most).await)
    }

    async fn acknowledge(&self, _: Batch) -> Result<Time> {
        self.release_entries(true).await
    }

    async fn postpone(&self) -> Result<()> {
        self.release_entries(false).await.map(drop)
    }

    fn backlog(&self) -> Backlog {
        let changes = self.shards.iter().map(|shard| shard.backlog.load(Relaxed)).sum();
        let limit = if self.is_any_shard_full() { BACKLOG_BYTES_WHEN_FULL } else { u64::MAX };
        Backlog { changes, full: changes * ENTRY_BYTES > limit.min(self.backlog_bytes) }
    }
}
