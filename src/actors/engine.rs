//! The way in to every user's record.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{Stream, StreamExt, TryFutureExt, future::try_join_all, stream};
use parking_lot::RwLock;
use tokio::{
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};
use uuid::Uuid;

use super::{
    lookups::Lookups,
    registry::Registry,
    stranded::UncommittedChanges,
    trouble::StoreOutage,
    user::{Job, Task},
    watch::hub::Hubs,
};
use crate::{
    clock::Clock,
    directory::{Key, SpaceId, UserId},
    history::{self, Archive, StoredUser},
    live::{self, Store},
    metrics::Metrics,
    presence::{Attached, ConnectionId, Input, Record, Refusal, RuleContext, SessionId, Timings, apply},
    time::Time,
};

/// How long a caller waits for a commit. After that the input stays queued with its time, unless it would start a session.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a joining user waits for the directory, before going on without it.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);
/// How many users are worked on at once when a task concerns many.
const AT_ONCE: usize = 256;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("too many requests are waiting; try later")]
    Crowded,
    #[error("too much history is waiting for the database; try later")]
    Backlog,
    #[error("the live store does not answer; try later")]
    Unavailable,
}

impl From<live::Away> for Failure {
    fn from(_: live::Away) -> Self {
        Self::Unavailable
    }
}

/// The record after an input, and the session if the input attached one.
#[derive(Clone, Debug)]
pub struct Applied {
    pub record: Arc<Record>,
    pub attached: Option<Attached>,
}

pub type Answer = Result<Applied, Failure>;

pub struct Engine {
    pub clock: Clock,
    pub timings: Timings,
    pub store: Arc<dyn Store>,
    pub archive: Arc<dyn Archive>,
    pub metrics: Arc<Metrics>,
    pub hubs: Hubs,
    pub(super) registry: Registry,
    lookups: Lookups,
    /// All that was queued before this time is in the database.
    written_until: AtomicI64,
    pub(super) flush_wanted: Notify,
    pub(super) trouble: RwLock<Option<StoreOutage>>,
    /// Set once a stopping node has given up waiting for the live store.
    pub(super) stranded: RwLock<Option<UncommittedChanges>>,
}

/// Ids that sort by time, which keeps inserts at the end of their index.
pub fn fresh_ids() -> Attached {
    Attached { session: SessionId(Uuid::now_v7()), connection: ConnectionId(Uuid::now_v7()) }
}

impl Engine {
    pub fn new(
        clock: Clock,
        timings: Timings,
        store: Arc<dyn Store>,
        archive: Arc<dyn Archive>,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let written_until = AtomicI64::new(clock.now().0);
        let (hubs, registry, lookups, flush_wanted, trouble, stranded) = Default::default();
        Arc::new(Self {
            clock,
            timings,
            store,
            archive,
            metrics,
            hubs,
            registry,
            lookups,
            written_until,
            flush_wanted,
            trouble,
            stranded,
        })
    }

    /// Queues a task for a user, dated now.
    pub fn tell(self: &Arc<Self>, key: &Key, task: Task) {
        self.registry.send(self, key, Job { task, at: self.clock.now(), reply: None });
    }

    /// Queues a task at once, and gives its answer whenever that comes.
    pub fn submit(self: &Arc<Self>, key: &Key, task: Task) -> impl Future<Output = Answer> + use<> {
        let (reply, answer) = oneshot::channel();
        self.registry.send(self, key, Job { task, at: self.clock.now(), reply: Some(reply) });
        async { answer.await.unwrap_or(Err(Failure::Unavailable)) }
    }

    /// As `submit`, but waits only as long as a client would.
    pub fn ask(self: &Arc<Self>, key: &Key, task: Task) -> impl Future<Output = Answer> + use<> {
        let answer = self.submit(key, task);
        async { timeout(ANSWER_TIMEOUT, answer).await.unwrap_or(Err(Failure::Unavailable)) }
    }

    /// Runs a task for each of many users, a bounded number at a time, and gives their records afterwards.
    pub fn ask_each(
        self: &Arc<Self>,
        tasks: impl IntoIterator<Item = (Key, Task)>,
    ) -> impl Stream<Item = Result<(Key, Arc<Record>), Failure>> {
        let ask = |(key, task)| self.ask(&key, task).map_ok(|applied| (key, applied.record));
        stream::iter(tasks).map(ask).buffer_unordered(AT_ONCE)
    }

    /// As `ask_each`, for the effect alone. It gives up if the live store does not answer.
    pub async fn each(self: &Arc<Self>, tasks: impl IntoIterator<Item = (Key, Task)>) -> Result<(), Failure> {
        let (mut answers, mut outcome) = (self.ask_each(tasks), Ok(()));
        while let Some(answer) = answers.next().await {
            if let Err(Failure::Unavailable) = answer {
                return Err(Failure::Unavailable);
            }
            outcome = outcome.and(answer.map(drop));
        }
        outcome
    }

    /// The record of each of `users`, from the live store or else from history; a blank one for anyone unknown.
    pub async fn records(&self, space: &SpaceId, users: &[UserId]) -> Result<Vec<(UserId, Arc<Record>)>, Failure> {
        let keys: Vec<Key> = users.iter().map(|user| Key { space: space.clone(), user: user.clone() }).collect();
        let live = try_join_all(keys.iter().map(|key| self.store.load(key))).await?;
        let missing: Vec<UserId> =
            users.iter().zip(&live).filter(|(_, live)| live.is_none()).map(|(user, _)| user.clone()).collect();
        let found = timeout(LOOKUP_TIMEOUT, self.archive.find(space, &missing)).await;
        let mut filed = found.ok().and_then(Result::ok).unwrap_or_default();
        let record = |(key, live): (Key, Option<live::Stored>)| {
            let record = live
                .map_or_else(|| self.as_of_now(&key, filed.remove(&key.user).unwrap_or_default()), |live| live.record);
            (key.user, record)
        };
        Ok(keys.into_iter().zip(live).map(record).collect())
    }

    /// A stored record with today's directory entry, and any status that has run out meanwhile.
    fn as_of_now(&self, key: &Key, StoredUser { profile, record }: StoredUser) -> Arc<Record> {
        let mut record = record.unwrap_or_default();
        record.profile = profile;
        if record.is_online() {
            return Arc::new(record);
        }
        let mut current =
            Arc::unwrap_or_clone(apply(&record, &Input::Tick, self.rule_context(key, self.clock.now())).change.record);
        current.version = record.version;
        Arc::new(current)
    }

    /// `None` for an unknown user. It fails while the database is away or slow. Boxed, because most jobs never need it.
    pub(super) async fn look_up(&self, key: &Key) -> Result<Option<StoredUser>, Failure> {
        let found = Box::pin(timeout(LOOKUP_TIMEOUT, self.lookups.find(&*self.archive, key))).await;
        found.ok().and_then(Result::ok).ok_or(Failure::Unavailable)
    }

    pub(super) fn rule_context<'a>(&'a self, key: &'a Key, now: Time) -> RuleContext<'a> {
        RuleContext {
            key,
            now,
            timings: &self.timings,
            node: self.store.node(),
            held: &[],
            directory: None,
            lost_at: None,
            blind: self.blind(),
        }
    }

    /// How many users have an actor on this node.
    pub fn actors(&self) -> usize {
        self.registry.len()
    }

    pub fn written_until(&self) -> Time {
        Time(self.written_until.load(Relaxed))
    }

    pub(super) fn note_written(&self, until: Time) {
        self.written_until.fetch_max(until.0, Relaxed);
    }

    /// Waits until what has been committed so far is in the database.
    pub async fn flush(&self) -> history::Result<()> {
        let now = self.clock.now();
        let written = async {
            while self.written_until() <= now {
                self.flush_wanted.notify_one();
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(FLUSH_TIMEOUT, written).await.map_err(|_| history::Error::Busy)
    }
}
