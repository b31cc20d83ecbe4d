//! Wakes records whose deadlines have come, and takes over those that an earlier run left open.

use std::{sync::Arc, time::Duration};

use super::{Engine, Task};
use crate::{
    history,
    presence::{Input, Outage},
};

/// The most that the announcement of a deadline is late. What is credited does not depend on it.
const PAUSE: Duration = Duration::from_millis(50);

pub async fn reap(engine: Arc<Engine>) {
    loop {
        let due = engine.store.claim_due(engine.clock.now()).await.unwrap_or_default();
        let idle = due.is_empty();
        // A claim that comes to nothing lapses, and is made again.
        if engine.each(due.into_iter().map(|key| (key, Task::Wake))).await.is_err() || idle {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

/// Rule 11: gives the sessions that history holds open one grace, or ends them if the outage was long.
pub async fn restore(engine: &Arc<Engine>) -> history::Result<()> {
    let signs_of_life = engine.archive.signs_of_life().await?;
    let records = engine.archive.wakeful(engine.clock.now() - engine.timings.recent_window).await?;
    // If the wall clock was set back meanwhile, time goes on from where history left off.
    let latest = signs_of_life.values().copied().chain(records.iter().map(|(_, record)| record.changed_at)).max();
    engine.clock.skip_to(latest.unwrap_or_default() + Duration::from_millis(1));
    let outage = Arc::new(Outage { signs_of_life, back_at: engine.clock.now() });
    let tasks = records
        .into_iter()
        .map(|(key, record)| (key, Task::Restore(Input::Restart(outage.clone()), Some(Box::new(record)))));
    if let Err(error) = engine.each(tasks).await {
        tracing::warn!(%error, "some sessions are not restored yet");
    }
    Ok(())
}
