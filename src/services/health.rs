//! Says whether the node is ready, and gives its metrics.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::common::error::Result;
use crate::{
    actors::user::{Connections, Engine},
    auth::Access,
    cluster::Membership,
    directory::SpaceId,
    history::{History, SpaceCache},
    metrics::Label,
    open_files::OpenFiles,
    presence::{Counts, Sight, roster::Selection},
};

/// How many spaces the metrics have counts for.
const MOST_SPACES: usize = 1000;

#[derive(Clone)]
pub struct HealthService {
    pub users: Arc<Engine>,
    pub visitors: Arc<Engine>,
    pub history: Arc<History>,
    pub connections: Arc<Connections>,
    pub spaces: Arc<SpaceCache>,
    pub open_files: OpenFiles,
    pub memberships: Vec<Arc<Membership>>,
    pub stopping: CancellationToken,
    pub scraping: Arc<Mutex<()>>,
}

impl HealthService {
    /// All that keeps the node from being ready. Anyone may ask.
    pub fn faults(&self) -> Vec<String> {
        let faults = [
            self.stopping.is_cancelled().then_some("the server is stopping"),
            self.history.fault(),
            (self.users.store.is_disk_full() || self.visitors.store.is_disk_full())
                .then_some("the data folder's disk is full"),
            self.users.store.backlog().full.then_some("the backlog for the database is full"),
            (self.users.store.is_out_of_memory() || self.visitors.store.is_out_of_memory())
                .then_some("Redis is out of memory"),
            self.users.persistence.fault(),
            self.memberships.iter().find_map(|membership| membership.fault()),
        ];
        let panicking = self.users.supervisor.failing().into_iter().map(|part| format!("{part} keeps panicking"));
        faults.into_iter().flatten().map(String::from).chain(panicking).collect()
    }

    /// In the OpenMetrics text format. `access` is `None` for `auth.metrics_key`.
    pub async fn metrics(&self, access: Option<&Access>) -> Result<String> {
        access.map_or(Ok(()), |access| access.caller.may_operate())?;
        let (counts, metrics) = (self.counts().await, &self.users.metrics);
        let _one_at_a_time = self.scraping.lock();
        metrics.online.clear();
        metrics.available.clear();
        for (space, counts) in counts {
            let labels = [("space", Label(space.to_string()))];
            metrics.online.get_or_create(&labels).set(counts.users as i64);
            metrics.available.get_or_create(&labels).set(counts.available as i64);
        }
        metrics.ready.set(self.faults().is_empty().into());
        metrics.users.set(self.users.actors() as i64);
        metrics.connections.set(self.connections.count() as i64);
        metrics.queue_depth.set(self.users.store.backlog().changes as i64);
        metrics.queue_age_seconds.set(self.users.persistence.delay().as_secs() as i64);
        metrics.visitor_queue_depth.set(self.visitors.store.backlog().changes as i64);
        Ok(metrics.text())
    }

    /// Empty while the live store is away, when the counts are not known.
    async fn counts(&self) -> Vec<(SpaceId, Counts)> {
        let (mut spaces, mut counts) = (self.spaces.loaded(), Vec::new());
        spaces.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        for space in spaces.iter().take(MOST_SPACES) {
            if !self.users.outage.is_restored() {
                return Vec::new();
            }
            let Ok(roster) = self.users.rosters.as_heard(&space.id).await else { return Vec::new() };
            counts
                .push((space.id.clone(), roster.ask(|roster| roster.counts(space, Selection::default(), Sight::Full))));
        }
        counts
    }

    pub fn open_files(&self, access: &Access) -> Result<OpenFiles> {
        access.caller.may_operate()?;
        Ok(self.open_files)
    }
}
