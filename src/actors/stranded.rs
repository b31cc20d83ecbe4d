//! A node that has to stop while a shared store is away.
//!
//! The inputs that wait for the store would end with the process, and those who had left meanwhile would be credited up
//! to its last sign of life. So they are applied to the copies in hand, and the changes go straight to history, from
//! which the store is restored. Where history shows that other nodes have gone on with a user, their word stands.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::try_join_all;
use tokio::time::{sleep, timeout};

use super::{
    commit::RecordHandle,
    engine::{Answer, Applied, Engine, Failure},
};
use crate::{
    directory::Key,
    ledger::Entry,
    live::BATCH,
    presence::{Effect, End, EndReason, Input, LocalSocket, RuleContext, apply},
    time::Time,
};

/// Each waiting job looks up several times meanwhile.
const ACTORS_END_WITHIN: Duration = Duration::from_millis(700);

/// For each user, the version of the copy in hand and the changes made from it.
pub(super) type UncommittedChanges = BTreeMap<Key, (u64, Vec<Entry>)>;

impl Engine {
    pub(super) fn is_stranded(&self) -> bool {
        self.stranded.read().is_some()
    }

    /// If jobs are waiting for the live store, has them finish without it.
    pub async fn strand(&self) {
        if self.actors() > 0 && self.store.is_disturbed() {
            *self.stranded.write() = Some(UncommittedChanges::new());
            let ended = async {
                while self.actors() > 0 {
                    sleep(ACTORS_END_WITHIN / 100).await;
                }
            };
            _ = timeout(ACTORS_END_WITHIN, ended).await;
        }
    }

    pub async fn write_stranded(&self) -> anyhow::Result<()> {
        let users = Vec::from_iter(self.stranded.write().as_mut().map(std::mem::take).unwrap_or_default());
        for users in users.chunks(BATCH) {
            let filed = try_join_all(users.iter().map(|(key, _)| self.look_up(key))).await?;
            let mut entries = Vec::new();
            for ((_, (version, changes)), filed) in users.iter().zip(filed) {
                if filed.and_then(|filed| filed.record).is_some_and(|record| record.version <= *version) {
                    entries.extend_from_slice(changes);
                }
            }
            self.archive.write(&entries).await?;
        }
        Ok(())
    }
}

impl RecordHandle {
    pub(super) fn strand(&mut self, engine: &Engine, input: &Input, at: Time, held: &[LocalSocket]) -> Answer {
        // No session starts now, and the node's sign of life tells of the sockets that the stop itself closes.
        let needless =
            matches!(input, Input::Attach(_) | Input::Drop { end: End { reason: EndReason::ServerLost, .. }, .. });
        let known = self.known.as_mut().filter(|_| !needless).ok_or(Failure::Unavailable)?;
        let outcome = apply(&known.record, input, RuleContext { held, ..engine.rule_context(&self.key, at) });
        let version = std::mem::replace(&mut known.record, outcome.change.record.clone()).version;
        if let Some(users) = engine.stranded.write().as_mut().filter(|_| outcome.effect > Effect::None) {
            let (_, changes) = users.entry(self.key.clone()).or_insert((version, Vec::new()));
            changes.extend(outcome.change.durable.then(|| Entry::Change(outcome.change.into())));
        }
        Ok(Applied { record: known.record.clone(), attached: outcome.answer? })
    }
}
