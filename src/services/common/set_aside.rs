//! Removes erased users' changes from this node's `set-aside.jsonl`.

use std::{collections::HashSet, io, sync::Arc};

use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::error::Result;
use crate::{actors::persistence::DeadLetters, directory::Key, history::History, ledger::Entry};

#[derive(Clone)]
pub struct SetAside {
    pub history: Arc<History>,
    pub dead_letters: DeadLetters,
}

impl SetAside {
    /// Whether a change of this user is set aside.
    pub async fn mentions(&self, key: &Key) -> Result<bool> {
        Ok(self.lines().await?.iter().any(|(owner, _)| owner == key))
    }

    pub async fn remove_erased(&self) -> Result<()> {
        let lines = self.lines().await?;
        let tombstones = self.history.tombstones(&Vec::from_iter(lines.iter().map(|(key, _)| key))).await?;
        let is_erased = |(key, line): &(Key, String)| {
            tombstones.of(&key.space, &key.user).is_some_and(|tombstone| match serde_json::from_str(line) {
                Ok(Entry::Change(change)) => change.record.first_version <= tombstone.version,
                _ => true,
            })
        };
        let erased: HashSet<String> = lines.into_iter().filter(is_erased).map(|(_, line)| line).collect();
        if !erased.is_empty() {
            let dead_letters = self.dead_letters.clone();
            spawn_blocking(move || dead_letters.remove(|line| erased.contains(line)))
                .await
                .map_err(io::Error::from)??;
        }
        Ok(())
    }

    /// The lines that name a user, each with its user.
    async fn lines(&self) -> io::Result<Vec<(Key, String)>> {
        let dead_letters = self.dead_letters.clone();
        let lines = spawn_blocking(move || dead_letters.read()).await??;
        Ok(lines.into_iter().filter_map(|line| Some((owner_of(&line)?, line))).collect())
    }
}

/// Reads only the key, so that it also works on a line that was cut short or is in an unknown format.
fn owner_of(line: &str) -> Option<Key> {
    let (_, rest) = line.split_once(r#""key":"#)?;
    Key::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
}
