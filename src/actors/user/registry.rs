//! Finds each user's actor, starts it when there is work, and bounds its mailbox.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use actix::{Actor, Addr, Handler};
use parking_lot::{Mutex, MutexGuard};

use super::task::{Failure, Job};
use crate::{directory::Key, metrics::Metrics};

const SHARDS: usize = 32;
/// Jobs wait only while the live store is away. This is several minutes of a busy user's frames.
const MAILBOX: usize = 1024;

/// It is generic only so that it need not import the actor, which itself holds the registry.
pub struct Registry<A: Actor> {
    hasher: RandomState,
    shards: [Mutex<HashMap<Key, Slot<A>>>; SHARDS],
    unfinished: AtomicUsize,
    metrics: Arc<Metrics>,
}

struct Slot<A: Actor> {
    actor: Addr<A>,
    /// Actix ignores a mailbox's limit for `do_send`, so jobs are counted here.
    unfinished: usize,
}

impl<A: Actor<Context = actix::Context<A>> + Handler<Job>> Registry<A> {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { hasher: RandomState::new(), shards: Default::default(), unfinished: AtomicUsize::default(), metrics }
    }

    /// A new actor runs on the caller's thread, which for a `hello` is its socket's.
    pub fn send(&self, key: &Key, job: Job, new_actor: impl Fn() -> A) {
        let mut shard = self.shard(key);
        let start = || Slot { actor: new_actor().start(), unfinished: 0 };
        let slot = shard.entry(key.clone()).or_insert_with(start);
        if !slot.actor.connected() {
            // The actor's thread has died, and its jobs with it.
            self.unfinished.fetch_sub(std::mem::replace(slot, start()).unfinished, Relaxed);
        }
        if slot.unfinished >= MAILBOX && !job.is_vital() {
            self.metrics.dropped("user_mailbox");
            return job.reply.into_iter().for_each(|reply| _ = reply.send(Err(Failure::Crowded)));
        }
        slot.unfinished += 1;
        self.unfinished.fetch_add(1, Relaxed);
        slot.actor.do_send(job);
    }

    fn shard(&self, key: &Key) -> MutexGuard<'_, HashMap<Key, Slot<A>>> {
        self.shards[self.hasher.hash_one(key) as usize % SHARDS].lock()
    }

    /// Counts a job as done. Returns true, having removed the actor, if it has no sockets and no more to do.
    /// Both happen under the lock that `send` takes, so no job reaches an actor that is stopping.
    pub fn finish(&self, key: &Key, has_sockets: bool) -> bool {
        let mut shard = self.shard(key);
        let Some(slot) = shard.get_mut(key) else { return true };
        slot.unfinished -= 1;
        self.unfinished.fetch_sub(1, Relaxed);
        slot.unfinished == 0 && !has_sockets && shard.remove(key).is_some()
    }

    /// The jobs of all actors.
    pub fn unfinished(&self) -> usize {
        self.unfinished.load(Relaxed)
    }

    pub fn has(&self, key: &Key) -> bool {
        self.shard(key).contains_key(key)
    }

    /// The users who have an actor here and are `wanted`.
    pub fn keys(&self, wanted: impl Fn(&Key) -> bool) -> BTreeSet<Key> {
        let of_shard = |shard: &Mutex<HashMap<Key, Slot<A>>>| {
            shard.lock().keys().filter(|key| wanted(key)).cloned().collect::<Vec<_>>()
        };
        self.shards.iter().flat_map(of_shard).collect()
    }

    pub fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().len()).sum()
    }
}
