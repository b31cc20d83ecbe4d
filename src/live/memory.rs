//! The live store of a single node.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    path::Path,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use super::{
    claim::Claim,
    error::Result,
    local_queue::LocalQueue,
    notices::{KeptNotices, NoticeContent},
    queue::{Backlog, Batch, Queue},
    signal::Signal,
    store::{CLAIM_LASTS, Store, Stored, Write, WriteId},
};
use crate::{
    directory::{AssignmentId, Key, RoomId, SpaceId, UserId},
    ledger::{Entry, SignOfLife},
    presence::{MetaChange, MetaEdit, NodeId, NoticeId, RoomMessage, RoomMetas, UserMetas, roster::Member},
    time::Time,
};

const SHARDS: usize = 16;
const CLAIMS_PER_SHARD: usize = 64;
/// The clock may be moved on meanwhile.
const LONGEST_REST: Duration = Duration::from_secs(1);

pub struct Memory {
    node: NodeId,
    hasher: RandomState,
    shards: [Mutex<Shard>; SHARDS],
    queue: LocalQueue,
    claims: Mutex<HashMap<(SpaceId, AssignmentId), Claim>>,
    notices: Mutex<KeptNotices>,
    /// A commit with an earlier deadline ends the rest of `until_due`.
    resting_until: AtomicI64,
    sooner: Notify,
}

#[derive(Default)]
struct Shard {
    spaces: HashMap<SpaceId, HashMap<UserId, (Stored, Time)>>,
    wakes: BTreeSet<(Time, Key)>,
    metas: HashMap<Key, UserMetas>,
    /// The order of the latest edit of `meta`.
    order: u64,
}

impl Memory {
    /// Whatever an earlier run left in the spool is queued first.
    pub fn open(node: NodeId, spool: &Path, backlog_bytes: u64) -> std::io::Result<Self> {
        Ok(Self {
            node,
            hasher: RandomState::new(),
            shards: Default::default(),
            queue: LocalQueue::open(spool, backlog_bytes)?,
            claims: Mutex::default(),
            notices: Mutex::default(),
            resting_until: AtomicI64::default(),
            sooner: Notify::new(),
        })
    }

    fn shard(&self, key: &Key) -> MutexGuard<'_, Shard> {
        self.shards[self.hasher.hash_one(key) as usize % SHARDS].lock()
    }
}

impl Shard {
    fn get(&self, key: &Key) -> Option<&Stored> {
        self.spaces.get(&key.space)?.get(&key.user).map(|(stored, _)| stored)
    }

    fn put(&mut self, key: &Key, stored: Stored, wake_at: Time) {
        let users = self.spaces.entry(key.space.clone()).or_default();
        if let Some((_, before)) = users.insert(key.user.clone(), (stored, wake_at)) {
            self.wakes.remove(&(before, key.clone()));
        }
        if wake_at != Time::NEVER {
            self.wakes.insert((wake_at, key.clone()));
        }
    }

    fn remove(&mut self, key: &Key) -> Option<()> {
        self.metas.remove(key);
        let users = self.spaces.get_mut(&key.space)?;
        let (_, wake_at) = users.remove(&key.user)?;
        if users.is_empty() {
            self.spaces.remove(&key.space);
        }
        self.wakes.take(&(wake_at, key.clone())).map(drop)
    }
}

#[async_trait]
impl Store for Memory {
    fn node(&self) -> NodeId {
        self.node
    }

    fn is_vacant(&self) -> bool {
        self.shards.iter().all(|shard| shard.lock().spaces.is_empty())
    }

    fn is_remote(&self) -> bool {
        false
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored>> {
        Ok(self.shard(key).get(key).cloned())
    }

    async fn commit(&self, write: &Write) -> Result<bool> {
        let Write { id, change, .. } = write;
        let mut shard = self.shard(&change.key);
        let last = shard.get(&change.key).map(|stored| stored.write);
        if last != write.replaces {
            return Ok(last == Some(*id));
        }
        shard.put(&change.key, Stored { record: change.record.clone(), write: *id }, write.wake_at);
        if write.wake_at.0 < self.resting_until.load(Relaxed) {
            self.sooner.notify_one();
        }
        if change.durable {
            self.queue.push(Entry::Change(change.clone()));
        }
        Ok(true)
    }

    async fn forget(&self, key: &Key, write: WriteId) -> Result<()> {
        let mut shard = self.shard(key);
        if shard.get(key).is_some_and(|stored| stored.write == write) {
            shard.remove(key);
        }
        Ok(())
    }

    async fn records_of(&self, space: &SpaceId) -> Result<Vec<Member>> {
        let mut roster = Vec::new();
        for shard in &self.shards {
            let shard = shard.lock();
            let users = shard.spaces.get(space).into_iter().flatten();
            roster.extend(users.map(|(user, (stored, _))| (user.clone(), stored.record.clone())));
        }
        Ok(roster)
    }

    async fn edit_metas(&self, key: &Key, mut edits: Vec<MetaEdit>) -> Result<MetaChange> {
        let Shard { metas, order, .. } = &mut *self.shard(key);
        *order += 1;
        let of_user = metas.entry(key.clone()).or_default();
        edits.retain(|edit| of_user.apply(edit, *order));
        if of_user.is_empty() {
            metas.remove(key);
        }
        Ok(MetaChange { key: key.clone(), order: *order, edits })
    }

    async fn metas(&self, space: &SpaceId, room: &RoomId, members: &[Member]) -> Result<Vec<RoomMetas>> {
        let of = |(user, _): &Member| {
            let key = Key { space: space.clone(), user: user.clone() };
            self.shard(&key).metas.get(&key).and_then(|metas| metas.in_room(room)).cloned().unwrap_or_default()
        };
        Ok(members.iter().map(of).collect())
    }

    async fn publish(&self, _: &RoomMessage) -> Result<()> {
        Ok(())
    }

    async fn keep_notice(&self, id: NoticeId, content: &NoticeContent, lasts: Duration) -> Result<()> {
        self.notices.lock().insert(id, content, Instant::now() + lasts);
        Ok(())
    }

    async fn notices(&self, ids: &[NoticeId]) -> Result<Vec<NoticeContent>> {
        let mut kept = self.notices.lock();
        kept.drop_expired();
        Ok(ids.iter().filter_map(|id| kept.get(id)).collect())
    }

    async fn claim_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<Claim> {
        Ok(self.claims.lock().entry((space.clone(), id.clone())).or_insert_with(|| claim.clone()).clone())
    }

    async fn release_work(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<()> {
        let (mut claims, work) = (self.claims.lock(), (space.clone(), id.clone()));
        if claims.get(&work) == Some(claim) {
            claims.remove(&work);
        }
        Ok(())
    }

    async fn claim_due(&self, now: Time) -> Result<Vec<Key>> {
        let mut claimed = Vec::new();
        for shard in &self.shards {
            let mut shard = shard.lock();
            let due = shard.wakes.iter().take_while(|(at, _)| *at <= now).take(CLAIMS_PER_SHARD);
            let due: Vec<Key> = due.map(|(_, key)| key.clone()).collect();
            for key in due {
                if let Some(stored) = shard.get(&key).cloned() {
                    shard.put(&key, stored, now + CLAIM_LASTS);
                }
                claimed.push(key);
            }
        }
        Ok(claimed)
    }

    async fn until_due(&self, now: Time) {
        // Set first, so that a commit is either seen in its shard or sees this.
        let latest = now + LONGEST_REST;
        self.resting_until.store(latest.0, Relaxed);
        let firsts = self.shards.iter().filter_map(|shard| shard.lock().wakes.first().map(|(at, _)| *at));
        _ = timeout(firsts.fold(latest, Time::min).since(now), self.sooner.notified()).await;
    }

    async fn broadcast(&self, _: &Signal) -> Result<()> {
        Ok(())
    }

    fn records(&self) -> u64 {
        self.shards.iter().map(|shard| shard.lock().wakes.len() as u64).sum()
    }
}

#[async_trait]
impl Queue for Memory {
    async fn note_alive(&self, sign: SignOfLife) {
        self.queue.push(Entry::Alive { node: self.node, sign });
        self.notices.lock().drop_expired();
        let records = self.shards.iter().map(|shard| shard.lock().spaces.values().map(HashMap::len).sum::<usize>());
        let records = records.sum::<usize>() as u64;
        self.queue.tend_spool(records).await;
    }

    async fn take(&self, now: Time, most: usize) -> Result<Batch> {
        self.queue.take(now, most).await
    }

    async fn until_queued(&self) {
        self.queue.until_queued().await;
    }

    async fn acknowledge(&self, _: Batch) -> Result<Time> {
        self.queue.acknowledge().await
    }

    async fn postpone(&self) -> Result<()> {
        self.queue.spill().await
    }

    fn backlog(&self) -> Backlog {
        self.queue.backlog()
    }

    fn keep_safe(&self) {
        if let Err(error) = self.queue.keep_safe() {
            tracing::error!(%error, "the journal cannot be written, so a crash now would lose the latest assignments");
        }
    }

    fn is_spooling(&self) -> bool {
        self.queue.is_spooling()
    }

    fn is_disk_full(&self) -> bool {
        self.queue.is_disk_full()
    }

    async fn spool(&self) -> Result<()> {
        self.queue.spill().await
    }
}
