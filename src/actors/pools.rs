//! Long work, such as imports and exports, kept off the threads that serve sockets.

use std::sync::Arc;

use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_util::sync::CancellationToken;

/// How many jobs may be under way or waiting in a lane.
const PLACES: usize = 64;

/// Together they leave some of history's reading connections to short requests.
pub struct WorkPools {
    pub reports: WorkPool,
    pub exports: WorkPool,
    /// Imports, and the rebuild after a change of zone. Writers take turns anyway, and an import fills memory.
    pub writes: WorkPool,
    pub chores: WorkPool,
    /// The copying to ClickHouse, which never ends.
    pub copies: WorkPool,
}

impl WorkPools {
    pub(super) fn new(stopping: &CancellationToken) -> Self {
        let lane = |at_once| WorkPool {
            places: Arc::new(Semaphore::new(PLACES)),
            running: Arc::new(Semaphore::new(at_once)),
            stopping: stopping.clone(),
        };
        Self { reports: lane(3), exports: lane(2), writes: lane(1), chores: lane(1), copies: lane(1) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    #[error("{PLACES} requests of this kind are already under way; try again")]
    Full,
    #[error("the work was cut off before it was done; try again")]
    CutOff,
}

#[derive(Clone)]
pub struct WorkPool {
    places: Arc<Semaphore>,
    running: Arc<Semaphore>,
    stopping: CancellationToken,
}

/// A place in a lane, held until it is dropped.
pub struct Reservation {
    lane: WorkPool,
    _held: OwnedSemaphorePermit,
}

impl WorkPool {
    pub fn is_busy(&self) -> bool {
        self.running.available_permits() == 0
    }

    pub fn enter(&self) -> Result<Reservation, PoolError> {
        let held = self.places.clone().try_acquire_owned().map_err(|_| PoolError::Full)?;
        Ok(Reservation { lane: self.clone(), _held: held })
    }
}

impl Reservation {
    /// Runs `work` on a thread of its own, where it may block but cannot reach a user actor. It is cut off at its
    /// next await if the node stops, or if this future is dropped.
    pub async fn run<T: Send + 'static>(&self, work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<T, PoolError> {
        let running = self.lane.running.clone().acquire_owned().await.map_err(|_| PoolError::CutOff)?;
        let (runtime, cut_off) = (Handle::current(), self.lane.stopping.child_token());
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
        thread.await.ok().flatten().ok_or(PoolError::CutOff)
    }
}
