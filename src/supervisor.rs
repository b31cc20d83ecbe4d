//! The root that every background task belongs to.
//!
//! A panic is logged and counted under the name of the part in which it happened, and the part starts again after a
//! pause. Actors catch their panics through this type too, because `actix::Supervisor` does not catch them: it only
//! restarts an actor that has stopped itself.

use std::{any::Any, collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};
use tracing::Instrument;

use crate::metrics::Metrics;

/// The pause before a restart doubles with each panic in a row, from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Panics are in a row while less than this lies between them. It must be well above the longest pause.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
/// After this many panics in a row, a part keeps the node from being ready.
const FAILING_AFTER: u32 = 5;

pub struct Supervisor {
    metrics: Arc<Metrics>,
    /// For each part that has panicked: how often in a row, and when last.
    panics: Mutex<BTreeMap<&'static str, (u32, Instant)>>,
}

/// A panic that has been caught, logged and counted.
#[derive(Clone, Copy, Debug)]
pub struct Panicked {
    /// How long the part should wait before it starts again.
    pub pause: Duration,
}

impl Supervisor {
    pub fn new(metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self { metrics, panics: Mutex::default() })
    }

    /// Runs `task` on the current thread until it returns, and starts it again whenever it panics.
    pub fn spawn(self: &Arc<Self>, part: &'static str, task: impl AsyncFn() + 'static) -> JoinHandle<()> {
        let supervisor = self.clone();
        let supervised = async move {
            while let Err(Panicked { pause }) = supervisor.catch(part, task()).await {
                sleep(pause).await;
            }
        };
        actix::spawn(supervised.instrument(tracing::info_span!("task", name = part)))
    }

    /// Runs `work`, and turns a panic into an error.
    pub fn catch<T>(
        &self,
        part: &'static str,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Panicked>> {
        AssertUnwindSafe(work).catch_unwind().map(move |done| done.map_err(|panic| self.note_failure(part, &*panic)))
    }

    /// As [`Self::catch`], for work that does not wait.
    pub fn catch_now<T>(&self, part: &'static str, work: impl FnOnce() -> T) -> Result<T, Panicked> {
        std::panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| self.note_failure(part, &*panic))
    }

    /// Logs and counts a panic without holding it against readiness. That is for one request or one socket, since
    /// otherwise a single client could make the whole node look broken.
    pub fn report(&self, part: &'static str, panic: &(dyn Any + Send)) {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        tracing::error!(part, cause = ?cause.unwrap_or("unknown"), "a part of the server panicked");
        self.metrics.panicked(part);
    }

    /// The parts that keep panicking.
    pub fn failing(&self) -> Vec<&'static str> {
        let panics = self.panics.lock();
        let failing =
            panics.iter().filter(|(_, (count, last))| *count >= FAILING_AFTER && last.elapsed() < HEALTHY_AFTER);
        failing.map(|(part, _)| *part).collect()
    }

    #[cfg(test)]
    pub fn has_seen_a_panic(&self) -> bool {
        !self.panics.lock().is_empty()
    }

    fn note_failure(&self, part: &'static str, panic: &(dyn Any + Send)) -> Panicked {
        self.report(part, panic);
        let mut panics = self.panics.lock();
        let earlier =
            panics.get(part).filter(|(_, last)| last.elapsed() < HEALTHY_AFTER).map_or(0, |(count, _)| *count);
        panics.insert(part, (earlier.saturating_add(1), Instant::now()));
        Panicked { pause: FIRST_PAUSE.saturating_mul(2u32.saturating_pow(earlier)).min(LONGEST_PAUSE) }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, rc::Rc};

    use super::*;

    #[actix::test]
    async fn a_task_starts_again_and_is_failing_only_while_it_keeps_panicking() {
        tokio::time::pause();
        let (supervisor, starts) = (Supervisor::new(Arc::default()), Rc::new(Cell::new(0)));
        let counted = starts.clone();
        let task = supervisor.spawn("job", async move || assert!(counted.replace(counted.get() + 1) >= 6));
        sleep(FIRST_PAUSE * 2).await;
        assert_eq!((starts.get(), supervisor.failing()), (2, vec![]));
        task.await.unwrap();
        assert_eq!((starts.get(), supervisor.failing()), (7, vec!["job"]));
        assert!(supervisor.metrics.text().contains(r#"rollcall_panics_total{part="job"} 6"#));
        sleep(HEALTHY_AFTER).await;
        assert!(supervisor.failing().is_empty());
    }
}
