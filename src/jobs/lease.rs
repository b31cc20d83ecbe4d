//! Makes sure that only one node at a time does a job, by a lease in the database.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    history::{History, Renewal},
    presence::NodeId,
    settings::Settings,
};

/// However short `redis.lease` is, a renewal must be able to wait for a few other writers.
const SHORTEST_LEASE: Duration = Duration::from_secs(2);

pub struct LeasedJob<'a> {
    history: &'a History,
    name: &'a str,
    me: NodeId,
    lasts: Duration,
    in_cluster: bool,
}

impl<'a> LeasedJob<'a> {
    pub fn new(history: &'a History, name: &'a str, settings: &Settings) -> Self {
        Self {
            history,
            name,
            me: NodeId(Uuid::now_v7()),
            lasts: settings.redis.lease.max(SHORTEST_LEASE),
            in_cluster: !settings.redis.url.is_empty(),
        }
    }

    /// As [`Self::hold`]. A single node needs no lease, and writes none.
    pub async fn hold_if_in_cluster(&self, stop: &CancellationToken, mut work: impl AsyncFnMut()) {
        if self.in_cluster { self.hold(stop, work).await } else { work().await }
    }

    /// Runs `work` to its end, while nobody else runs the same job. If the lease is lost meanwhile, the work is
    /// dropped, and begun again when the lease is next won. `stop` ends only the wait for the lease.
    pub async fn hold(&self, stop: &CancellationToken, mut work: impl AsyncFnMut()) {
        while let Some(won_at) = stop.run_until_cancelled(self.win()).await {
            tracing::debug!(job = self.name, "this node has won the lease");
            tokio::select! {
                // First, so that a node that was frozen does no more work.
                biased;
                () = self.keep(won_at) => tracing::info!(job = self.name, "this node could not renew its lease"),
                () = work() => break,
            }
        }
        // If this fails, the lease lapses.
        _ = self.history.release_lease(self.name, self.me).await;
    }

    /// Gives the time just before the claim that won.
    async fn win(&self) -> Instant {
        let mut watched: Option<(Renewal, Instant)> = None;
        loop {
            if let Ok(rival) = self.history.rival_lease(self.name, self.me).await {
                let unchanged = watched.filter(|(renewal, _)| Some(*renewal) == rival);
                watched = unchanged.or(rival.map(|renewal| (renewal, Instant::now())));
                let began = Instant::now();
                if watched.is_none_or(|(_, since)| since.elapsed() >= self.lasts)
                    && self.history.claim_lease(self.name, self.me, rival).await.unwrap_or(false)
                {
                    return began;
                }
            }
            sleep(self.lasts / 8).await;
        }
    }

    /// Returns no later than another node could take the lease.
    async fn keep(&self, mut renewed_at: Instant) {
        let renew = async || loop {
            sleep(self.lasts / 4).await;
            let began = Instant::now();
            if let Ok(held) = self.history.claim_lease(self.name, self.me, None).await {
                return held.then_some(began);
            }
        };
        while let Ok(Some(began)) = timeout_at(renewed_at + self.lasts, renew()).await {
            renewed_at = began;
        }
    }
}
