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
    presence::{Input, NodeId, NodesLost, Outage},
    time::{Time, WRONG_CLOCK},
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

/// What history knows of the nodes that ran before this one. It must be read before this node records a sign of life.
pub async fn earlier_nodes(engine: &Engine) -> anyhow::Result<NodesLost> {
    let (signs, believed) = (engine.archive.signs_of_life().await?, engine.clock.now() + WRONG_CLOCK);
    let watched = signs.values().map(|sign| sign.watched_until.unwrap_or(sign.at));
    Ok(NodesLost {
        watched_until: watched.filter(|until| *until <= believed).max().unwrap_or_default(),
        signs_of_life: signs.into_iter().map(|(node, sign)| (node, sign.at)).collect(),
        unsaved: engine.archive.unsaved().await?,
    })
}

/// After a restart, gives the sessions that were left open one grace, or ends them if the outage was long.
pub async fn restore(engine: &Engine, mut earlier: NodesLost, shared: Option<ClusterRestart>) -> anyhow::Result<()> {
    let records = engine.archive.wakeful(engine.clock.now() - engine.timings.recent_window).await?;
    // If the clock was set back a little, time goes on from where history left off. If it was set back a lot, it was
    // wrong before, and the rules bring the records back instead.
    let believed = engine.clock.now() + WRONG_CLOCK;
    let times = earlier.signs_of_life.values().copied().chain(records.iter().map(|(_, record)| record.changed_at));
    let (near, ahead): (Vec<Time>, Vec<Time>) = times.partition(|time| *time <= believed);
    let left_off = near.into_iter().max().unwrap_or_default();
    let seconds = left_off.since(engine.clock.now()).as_secs();
    if seconds > 0 {
        tracing::warn!(seconds, "the clock is behind history; times go on from there, and creep back to the clock");
    }
    engine.clock.skip_to(left_off + Duration::from_millis(1));
    if let Some(latest) = ahead.into_iter().max() {
        tracing::warn!(latest = %latest.timestamp(), "history has times in the future; they came from a wrong clock, or this one is wrong");
    }

    let alone = || ClusterRestart { back_at: engine.clock.now(), lost: BTreeMap::new(), live: BTreeSet::new() };
    let ClusterRestart { back_at, lost, live } = shared.unwrap_or_else(alone);
    keep_later(&mut earlier.signs_of_life, lost);
    // Nodes that started together with this one are not lost.
    earlier.signs_of_life.retain(|_, alive_at| !(back_at..=believed).contains(alive_at));
    let outage = Arc::new(Outage { lost: earlier, back_at });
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
