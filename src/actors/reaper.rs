//! Wakes records whose deadlines have come, and takes over those that an earlier run left open.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use crate::{
    actors::user::{Backup, Engine, Task},
    directory::Key,
    failpoint::failpoint,
    presence::{Input, NodeId, Outage},
    time::Time,
};

/// The most that the announcement of a deadline is late. What is credited does not depend on it.
const PAUSE: Duration = Duration::from_millis(50);

/// Runs for ever.
pub async fn reap(engine: &Engine) {
    loop {
        failpoint("reaper");
        let due = engine.store.claim_due(engine.clock.now()).await.unwrap_or_default();
        let idle = due.is_empty();
        // A claim that comes to nothing lapses, and is made again.
        if engine.each(due.into_iter().map(|key| (key, Task::Wake))).await.is_err() || idle {
            tokio::time::sleep(PAUSE).await;
            engine.store.until_due(engine.clock.now()).await;
        }
    }
}

/// What a shared store knows of an outage.
pub struct ClusterRestart {
    /// The same for all the nodes that start together.
    pub back_at: Time,
    pub lost: BTreeMap<NodeId, Time>,
    pub live: BTreeSet<Key>,
}

/// After a restart, gives the sessions that were left open one grace, or ends them if the outage was long.
pub async fn restore(engine: &Engine, shared: Option<ClusterRestart>) -> anyhow::Result<()> {
    let mut signs_of_life = engine.archive.signs_of_life().await?;
    let records = engine.archive.wakeful(engine.clock.now() - engine.timings.recent_window).await?;
    // If the wall clock was set back meanwhile, time goes on from where history left off.
    let latest = signs_of_life.values().copied().chain(records.iter().map(|(_, record)| record.changed_at)).max();
    engine.clock.skip_to(latest.unwrap_or_default() + Duration::from_millis(1));

    let alone = || ClusterRestart { back_at: engine.clock.now(), lost: BTreeMap::new(), live: BTreeSet::new() };
    let ClusterRestart { back_at, lost, live } = shared.unwrap_or_else(alone);
    keep_later(&mut signs_of_life, lost);
    signs_of_life.retain(|_, alive_at| *alive_at < back_at);
    let outage = Arc::new(Outage { signs_of_life, back_at });
    let mut backups: BTreeMap<Key, Option<Backup>> = live.into_iter().map(|key| (key, None)).collect();
    backups.extend(records.into_iter().map(|(key, record)| (key, Some(Backup::FromHistory(Box::new(record))))));
    let tasks = backups.into_iter().map(|(key, backup)| (key, Task::Restore(Input::Restart(outage.clone()), backup)));
    Ok(engine.each(tasks).await?)
}

/// A lease is usually fresher than history, but not if the store has come back from an old snapshot.
pub fn keep_later(signs_of_life: &mut BTreeMap<NodeId, Time>, leases: BTreeMap<NodeId, Time>) {
    for (node, alive_at) in leases {
        signs_of_life.entry(node).and_modify(|known| *known = alive_at.max(*known)).or_insert(alive_at);
    }
}
