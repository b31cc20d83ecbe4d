//! Long work, such as imports and exports, kept off the threads that serve sockets.

use std::sync::Arc;

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_util::sync::CancellationToken;

/// How many jobs may be running or waiting in one pool.
const JOBS_PER_POOL: usize = 64;

/// Reports and exports together stay below history's eight reading connections, which leaves some to short requests.
#[derive(Clone)]
pub struct WorkPools {
    pub reports: WorkPool,
    pub exports: WorkPool,
    /// Imports, and the rebuild after a change of zone. One at a time, since both hold the write lock.
    pub writes: WorkPool,
    /// Retention, and storing the sums of days that are over.
    pub upkeep: WorkPool,
    /// The copying to ClickHouse, which never ends.
    pub copies: WorkPool,
}

impl WorkPools {
    pub fn new(stopping: &CancellationToken) -> Self {
        let pool = |at_once| WorkPool {
            reservations: Arc::new(Semaphore::new(JOBS_PER_POOL)),
            running: Arc::new(Semaphore::new(at_once)),
            stopping: stopping.clone(),
        };
        Self { reports: pool(3), exports: pool(2), writes: pool(1), upkeep: pool(1), copies: pool(1) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    #[error("{JOBS_PER_POOL} requests of this kind are already under way; try again")]
    Full,
    #[error("the work was cut off before it was done; try again")]
    CutOff,
}

#[derive(Clone)]
pub struct WorkPool {
    reservations: Arc<Semaphore>,
    running: Arc<Semaphore>,
    stopping: CancellationToken,
}

/// The right to run a job in a pool. It counts towards the limit until it is dropped.
pub struct Reservation {
    pool: WorkPool,
    _held: OwnedSemaphorePermit,
}

impl WorkPool {
    pub fn is_busy(&self) -> bool {
        self.running.available_permits() == 0
    }

    pub fn reserve(&self) -> Result<Reservation, PoolError> {
        let held = self.reservations.clone().try_acquire_owned().map_err(|_| PoolError::Full)?;
        Ok(Reservation { pool: self.clone(), _held: held })
    }
}

impl Reservation {
    /// Runs `work` on a thread of its own, where it may block but cannot reach a user actor. It is cut off at its
    /// next await if the node stops, or if this future is dropped. If it panics, so does the caller.
    pub async fn run<T: Send + 'static>(&self, work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<T, PoolError> {
        let running = self.pool.running.clone().acquire_owned().await.map_err(|_| PoolError::CutOff)?;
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
