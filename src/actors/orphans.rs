//! Ends the periods that a single node's restart leaves open because their stored records are damaged.
//!
//! A cluster finds these when it compares its records with history.

use crate::{
    actors::user::{Engine, Task},
    presence::Input,
};

/// To be called once the readable records are restored, and before this run writes a sign of life.
pub async fn end_orphaned_periods(engine: &Engine) -> anyhow::Result<()> {
    let last_alive = engine.archive.signs_of_life().await?.into_values().max().unwrap_or_default();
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
