//! Keeps the node's clock near its reference, and asks for a restart when it is too far off to creep back.
//!
//! A jump with people online would credit them the gap or run their periods backwards. A restart does neither: it ends
//! their periods by the old clock, and they reconnect by the new one.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    actors::user::{Connections, Engine},
    clock::Clock,
    history::TrustedTime,
    live::Redis,
    time::{Time, WRONG_CLOCK},
};

const EVERY: Duration = Duration::from_secs(2);
/// A slower answer says too little about Redis's clock.
const ANSWER_WITHIN: Duration = Duration::from_millis(100);
/// A reference clock that is far off for less than this may be the one that is wrong.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct TimekeepingJob {
    pub clock: Arc<Clock>,
    pub trusted_time: Arc<TrustedTime>,
    /// `None` on a single node.
    pub redis: Option<Arc<Redis>>,
    pub engines: [Arc<Engine>; 2],
    pub connections: Arc<Connections>,
    pub restart: CancellationToken,
}

impl TimekeepingJob {
    /// Runs for ever.
    pub async fn run(&self) {
        let (mut far_since, mut known_freeze) = (None, None);
        loop {
            sleep(EVERY).await;
            if let Some(freeze) =
                self.clock.last_freeze().filter(|freeze| known_freeze.replace(*freeze) != Some(*freeze))
            {
                tracing::warn!(
                    seconds = freeze.length().as_secs(),
                    "this process was frozen; whoever left meanwhile ends at its start"
                );
            }
            let Some(reference) = self.reference().await else { continue };
            let nobody_here =
                self.connections.count() == 0 && self.engines.iter().all(|engine| engine.store.is_vacant());
            self.clock.follow(reference, nobody_here);

            let now = self.clock.now();
            // If Redis's clock is the odd one out, this node could not start again.
            let far = now.distance(reference) > WRONG_CLOCK && reference.distance(Clock::wall()) <= WRONG_CLOCK;
            far_since = far.then(|| far_since.unwrap_or_else(Instant::now));
            let put_right = reference < now && !self.trusted_time.lag().is_zero();
            if far_since.is_some_and(|since| nobody_here || put_right || since.elapsed() >= PATIENCE) {
                tracing::warn!(from = %now.timestamp(), to = %reference.timestamp(), "the clock was set; restarting to follow it");
                self.restart.cancel();
            }
        }
    }

    async fn reference(&self) -> Option<Time> {
        match &self.redis {
            Some(redis) => timeout(ANSWER_WITHIN, redis.time()).await.ok()?.ok(),
            None => Some(Clock::wall()),
        }
    }
}
