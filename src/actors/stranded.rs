//! A node that has to stop while a shared store is away.
//!
//! The inputs that wait for the store would end with the process, and those who had left meanwhile would be credited up
//! to its last sign of life. So they are applied to the copies in hand, and the changes go straight to history, from
//! which the store is restored.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{
    Engine, Failure,
    commit::Desk,
    engine::{Answer, Applied},
};
use crate::{
    history::{self, Entry},
    live::BATCH,
    presence::{Circumstances, End, EndReason, Held, Input, Time, apply},
};

/// Each waiting job looks up several times meanwhile.
const ACTORS_END_WITHIN: Duration = Duration::from_millis(700);

impl Engine {
    pub(super) fn is_stranded(&self) -> bool {
        self.stranded.read().is_some()
    }

    /// If jobs are waiting for the live store, has them finish without it.
    pub async fn strand(&self) {
        if self.actors() > 0 && self.store.is_disturbed() {
            *self.stranded.write() = Some(Vec::new());
            let ended = async {
                while self.actors() > 0 {
                    sleep(ACTORS_END_WITHIN / 100).await;
                }
            };
            _ = timeout(ACTORS_END_WITHIN, ended).await;
        }
    }

    pub async fn write_stranded(&self) -> history::Result<()> {
        let entries = self.stranded.write().as_mut().map(std::mem::take).unwrap_or_default();
        for batch in entries.chunks(BATCH) {
            self.archive.write(batch).await?;
        }
        Ok(())
    }
}

impl Desk {
    pub(super) fn strand(&mut self, engine: &Engine, input: &Input, at: Time, held: &[Held]) -> Answer {
        // No session starts now, and the node's sign of life tells of the sockets that the stop itself closes.
        let needless =
            matches!(input, Input::Attach(_) | Input::Drop { end: End { reason: EndReason::ServerLost, .. }, .. });
        let known = self.known.as_mut().filter(|_| !needless).ok_or(Failure::Unavailable)?;
        let outcome = apply(&known.record, input, Circumstances { held, ..engine.circumstances(&self.key, at) });
        known.record = outcome.change.record.clone();
        if let Some(entries) = engine.stranded.write().as_mut().filter(|_| outcome.change.durable) {
            entries.push(Entry::Change(outcome.change.into()));
        }
        Ok(Applied { record: known.record.clone(), attached: outcome.answer? })
    }
}
