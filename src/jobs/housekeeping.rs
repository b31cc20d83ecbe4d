//! Small chores that are due every two seconds.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{
    actors::user::{Connections, Engine},
    clock::Clock,
    live::RosterCache,
    visitors::Visitors,
};

const EVERY: Duration = Duration::from_secs(2);

pub struct HousekeepingJob {
    pub users: Arc<Engine>,
    pub rosters: Arc<RosterCache>,
    pub connections: Arc<Connections>,
    pub visitors: Arc<Visitors>,
}

impl HousekeepingJob {
    /// Keeps the clocks near the wall clock, drops cached rosters, and stores the count of bots. Runs for ever.
    pub async fn run(&self) {
        let Self { users, rosters, connections, visitors } = self;
        loop {
            sleep(EVERY).await;
            users.clock.follow(Clock::wall(), connections.count() == 0 && users.store.is_vacant());
            visitors.engine.clock.follow(Clock::wall(), visitors.engine.store.records() == 0);
            rosters.drop_stale();
            visitors.rosters.drop_stale();
            if let Err(error) = visitors.sites.write_bots().await {
                tracing::debug!("some bots go uncounted: {error}");
            }
        }
    }
}
