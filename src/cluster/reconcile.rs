//! Makes a shared live store and history agree again, after the store may have lost data.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use uuid::Uuid;

use crate::{
    actors::user::{Backup, Engine, Failure, Task},
    directory::Key,
    live::Cluster,
    presence::{Assignment, Change, End, Input, PeriodId, Record},
};

/// By then this node has heard of whatever another had queued, so its own writer's progress speaks for all.
const HEARD_WITHIN: Duration = Duration::from_secs(1);
/// Each round is about those who disagreed in the one before. Whoever is left waits for the next comparison.
const ROUNDS: usize = 8;

/// Gives the store the records of changes that it lost.
pub async fn restore_lost(engine: &Engine, mut lost: Vec<Arc<Change>>) -> Result<(), Failure> {
    lost.sort_by_key(|change| change.record.version);
    let latest: BTreeMap<&Key, _> = lost.iter().map(|change| (&change.key, &change.record)).collect();
    let restore = |(key, record): (&Key, &Arc<Record>)| {
        (key.clone(), Task::Restore(Input::Lost(record.clone()), Some(Backup::FromChange(record.clone()))))
    };
    engine.each(Vec::from_iter(latest.into_iter().map(restore))).await?;
    // Comparing would find these forks too, but not while the database is away.
    let periods = lost.iter().flat_map(|change| change.periods.iter().map(|period| (&change.key, period)));
    let ends = periods.filter_map(|(key, period)| Some((key.clone(), Task::Amend(ended(period.id, period.end?)))));
    engine.each(Vec::from_iter(ends)).await
}

/// Gives the store what history knows better: records that it lacks, and those that it has an older version of.
pub async fn restore_from_history(engine: &Engine, cluster: &dyn Cluster) -> anyhow::Result<()> {
    let since = engine.clock.now() - engine.timings.recent_window;
    let in_history: BTreeMap<Key, _> = engine.archive.wakeful(since).await?.into_iter().collect();
    cluster.restore_spaces(&in_history.keys().map(|key| key.space.clone()).collect()).await?;
    let live: BTreeMap<Key, _> = cluster.scan().await?.into_iter().collect();
    // Wakeful in the store and not in history: its start is on its way there, or its end or erasure was rolled back.
    let wakeful = |record: &Record| !record.is_dormant() || record.changed_at >= since && !record.is_blank();
    let doubtful = live.iter().filter(|(key, record)| wakeful(record) && !in_history.contains_key(key));
    let mut tasks = Vec::from_iter(doubtful.map(|(key, _)| (key.clone(), Task::Restore(Input::Tick, None))));
    for (key, record) in in_history {
        if live.get(&key).is_none_or(|live| live.version < record.version) {
            tasks.push((key, Task::Restore(Input::Tick, Some(Backup::FromHistory(Box::new(record))))));
        }
    }
    engine.each(tasks).await?;
    end_assignments(engine, cluster).await?;
    Ok(engine.hubs.resynchronise().await?)
}

/// Takes out of the records the assignments that history has ended. The store can only have them if it lost their ends.
async fn end_assignments(engine: &Engine, cluster: &dyn Cluster) -> anyhow::Result<()> {
    let records = cluster.scan().await?;
    let open =
        records.iter().flat_map(|(key, record)| record.workload().open.iter().map(move |open| (open.offer, key)));
    let holders = BTreeMap::from_iter(open);
    if holders.is_empty() {
        return Ok(());
    }
    let ended = engine.archive.ended_assignments(&Vec::from_iter(holders.keys().copied())).await?;
    let task = |ended: Assignment| (holders[&ended.offer].clone(), Task::Amend(Input::AssignmentEnded(ended.into())));
    Ok(engine.each(Vec::from_iter(ended.into_iter().map(task))).await?)
}

/// Finds the users for whom history holds open something other than their record says, and has the rules mend them.
///
/// Most who seem to disagree have merely changed meanwhile. The rules leave those alone, by their versions.
pub async fn compare(engine: &Engine, cluster: &dyn Cluster) -> anyhow::Result<()> {
    let mut records: BTreeMap<Key, Arc<Record>> = cluster.scan().await?.into_iter().collect();
    for round in 0..ROUNDS {
        engine.persistence.until_written(engine.clock.now() + HEARD_WITHIN).await;
        let mut open = engine.archive.open_periods().await?;
        if round == 0 {
            open.keys().for_each(|key| _ = records.entry(key.clone()).or_default());
        }
        records.retain(|key, record| !record.agrees_with(open.get(key)));
        if records.is_empty() {
            break;
        }
        let ends =
            engine.archive.ends(&Vec::from_iter(records.values().filter_map(|record| record.period_id()))).await?;
        let tasks = records.into_iter().map(|(key, record)| {
            let input = match record.period_id().and_then(|period| Some((period, *ends.get(&period)?))) {
                Some((period, end)) => ended(period, end),
                None => Input::Restate { version: record.version, open: open.remove(&key).map(Box::new) },
            };
            (key, Task::Restore(input, None))
        });
        records = engine.ask_each(Vec::from_iter(tasks)).try_collect().await?;
    }
    Ok(())
}

fn ended(period: PeriodId, end: End) -> Input {
    Input::Ended { period, end, next: PeriodId(Uuid::now_v7()) }
}
