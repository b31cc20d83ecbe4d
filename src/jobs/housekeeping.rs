//! Small chores that are due every two seconds.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{live::Rosters, visitors::Visitors};

const EVERY: Duration = Duration::from_secs(2);

pub struct HousekeepingJob {
    pub rosters: Arc<Rosters>,
    pub visitors: Arc<Visitors>,
}

impl HousekeepingJob {
    /// Tidies the rosters, stores the count of bots, shares what visitors have stored, and frees memory. Runs for ever.
    pub async fn run(&self) {
        let Self { rosters, visitors } = self;
        loop {
            sleep(EVERY).await;
            rosters.tidy();
            visitors.engine.rosters.tidy();
            if let Err(error) = visitors.sites.write_bots().await {
                tracing::debug!("some bots go uncounted: {error}");
            }
            visitors.share_usage().await;
            // The allocator gives pages back only as it is used, so after a burst it would keep them.
            mimalloc::collect(true);
        }
    }
}
