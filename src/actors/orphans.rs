//! Ends the periods that a single node's restart leaves open because their stored records are damaged.
//!
//! A cluster finds these when it compares its records with history.

use crate::{
    actors::user::{Engine, Task},
    presence::{Input, NodesLost},
};

/// To be called once the readable records are restored.
pub async fn end_orphaned_periods(engine: &Engine, earlier: &NodesLost) -> anyhow::Result<()> {
    let now = engine.clock.now();
    let last_alive = earlier.signs_of_life.values().copied().filter(|at| *at <= now).max().unwrap_or_default();
    let mut tasks = Vec::new();
    for (key, mut open) in engine.archive.open_periods().await? {
        if engine.store.load(&key).await?.is_none() {
            // The rules end an orphan at the last time when it is known to have been open.
            open.span.iter_mut().for_each(|(known_at, _)| *known_at = last_alive.max(*known_at));
            tasks.push((key, Task::Restore(Input::Restate { version: 0, open: Some(Box::new(open)) }, None)));
        }
    }
    Ok(engine.each(tasks).await?)
}
