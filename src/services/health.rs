//! Says whether the node is ready, and gives its metrics.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::common::error::Result;
use crate::{
    actors::user::{Connections, Engine},
    auth::Access,
    cluster::Membership,
    history::History,
};

#[derive(Clone)]
pub struct HealthService {
    pub users: Arc<Engine>,
    pub visitors: Arc<Engine>,
    pub history: Arc<History>,
    pub connections: Arc<Connections>,
    pub memberships: Vec<Arc<Membership>>,
    pub stopping: CancellationToken,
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

    /// In the OpenMetrics text format.
    pub fn metrics(&self, access: &Access) -> Result<String> {
        access.caller.may_operate()?;
        let metrics = &self.users.metrics;
        metrics.users.set(self.users.actors() as i64);
        metrics.connections.set(self.connections.count() as i64);
        metrics.queue_depth.set(self.users.store.backlog().changes as i64);
        metrics.queue_age_seconds.set(self.users.persistence.delay().as_secs() as i64);
        metrics.visitor_queue_depth.set(self.visitors.store.backlog().changes as i64);
        Ok(metrics.text())
    }
}
