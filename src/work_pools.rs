//! Long work, such as imports and exports, kept off the threads that serve sockets.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::shares::{Full, Owner, Place, Shares, Sizes};

/// How many jobs may be running or waiting in one pool.
const JOBS: Sizes = Sizes { user: 16, api_key: 64, space: 96, node: 256 };
/// History has eight reading connections, and one space must leave some to the others.
const SHORT_READS: Sizes = Sizes { user: 2, api_key: 4, space: 6, node: 8 };

/// Reports and exports together stay below history's eight reading connections, which leaves some to short requests.
#[derive(Clone)]
pub struct WorkPools {
    pub reports: WorkPool,
    pub exports: WorkPool,
    /// Reading, checking and storing an import's file. One at a time, since all its rows are in memory.
    pub uploads: WorkPool,
    /// Applying imports and changes of zone. They take turns at the write lock, so most of these threads are waiting.
    pub writes: WorkPool,
    /// Retention, and storing the sums of days that are over.
    pub upkeep: WorkPool,
    /// The copying to ClickHouse, which never ends.
    pub copies: WorkPool,
    /// Turns at reading a page of a list or of the feed, which needs no thread.
    pub short_reads: Arc<Shares>,
}

impl WorkPools {
    pub fn new(stopping: &CancellationToken) -> Self {
        let pool = |threads: usize| {
            // One caller leaves a thread to the others, if there are several.
            let each = (threads - 1).max(1);
            let running = Shares::new(Sizes { user: each, api_key: each, space: threads, node: threads });
            WorkPool { reservations: Shares::new(JOBS), running, stopping: stopping.clone() }
        };
        Self {
            reports: pool(3),
            exports: pool(2),
            uploads: pool(1),
            writes: pool(16),
            upkeep: pool(1),
            copies: pool(1),
            short_reads: Shares::new(SHORT_READS),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    #[error("{0} requests of this kind under way; try again")]
    Full(#[from] Full),
    #[error("the work was cut off before it was done; try again")]
    CutOff,
}

#[derive(Clone)]
pub struct WorkPool {
    reservations: Arc<Shares>,
    running: Arc<Shares>,
    stopping: CancellationToken,
}

/// The right to run a job in a pool. It counts towards the limits until it is dropped.
pub struct Reservation {
    pool: WorkPool,
    owner: Option<Owner>,
    _held: Place,
}

impl WorkPool {
    /// For the node's own work.
    pub fn reserve(&self) -> Result<Reservation, PoolError> {
        Ok(Reservation { pool: self.clone(), owner: None, _held: self.reservations.try_take(None)? })
    }

    /// For a request, which gets only its caller's and its space's share of the pool.
    pub fn reserve_for(&self, owner: Owner) -> Result<Reservation, PoolError> {
        Ok(Reservation { pool: self.clone(), _held: self.reservations.try_take(Some(&owner))?, owner: Some(owner) })
    }
}

impl Reservation {
    /// Runs `work` on a thread of its own, where it may block but cannot reach a user actor. It is cut off at its
    /// next await if the node stops, or if this future is dropped. If it panics, so does the caller.
    ///
    /// Each call waits for its turn, so a long job that is run in steps lets others in between them.
    pub async fn run<T: Send + 'static>(&self, work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<T, PoolError> {
        let running = self.pool.running.take(self.owner.as_ref()).await;
        let (runtime, cut_off) = (Handle::current(), self.pool.stopping.child_token());
        let _on_drop = cut_off.clone().drop_guard();
        let thread = tokio::task::spawn_blocking(move || {
            let _running = running;
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = cut_off.cancelled() => None,
                    done = work() => Some(done),
                }
            })
        });
        joined(thread).await?.ok_or(PoolError::CutOff)
    }
}

/// Carries a change of several steps through to its end, even if the client that asked for it goes away.
pub async fn to_the_end<T: 'static, E: From<PoolError> + 'static>(
    change: impl Future<Output = Result<T, E>> + 'static,
) -> Result<T, E> {
    joined(actix::spawn(change)).await?
}

/// Passes a task's panic on to the caller, whose supervisor then learns of it.
async fn joined<T>(task: tokio::task::JoinHandle<T>) -> Result<T, PoolError> {
    task.await
        .map_err(|error| error.try_into_panic().map_or(PoolError::CutOff, |panic| std::panic::resume_unwind(panic)))
}
