//! Tries again to write the changes that were set aside.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde_json::json;

use super::common::error::Result;
use crate::{
    actors::persistence::DeadLetters,
    directory::Actor,
    history::{self, Archive, AuditEntry, History, Sites},
    ledger::Entry,
    supervisor::Supervisor,
};

#[derive(Default)]
pub struct Replayed {
    pub written: usize,
    /// Why each of the others failed again.
    pub failures: Vec<String>,
}

pub struct ReplayService {
    pub history: Arc<History>,
    pub dead_letters: DeadLetters,
    pub supervisor: Arc<Supervisor>,
}

impl ReplayService {
    /// Safe beside a running server, and safe to repeat: writing a change twice, or late, does no harm.
    pub async fn replay(&self) -> anyhow::Result<Replayed> {
        let (mut written, mut failures, mut by_space) = (HashSet::new(), Vec::new(), BTreeMap::<_, usize>::new());
        for line in self.dead_letters.read()? {
            match self.write(&line).await? {
                Ok(()) => {
                    if let Ok(Entry::Change(change)) = serde_json::from_str(&line) {
                        *by_space.entry(change.key.space.clone()).or_default() += 1;
                    }
                    written.insert(line);
                }
                Err(cause) => failures.push(cause),
            }
        }
        if !written.is_empty() {
            let entry = |(space, changes)| {
                AuditEntry::new(&Actor::command("replay"), space, "history.replayed", space)
                    .with(json!({"changes": changes}))
            };
            // This transaction is synced, with all before it.
            self.history.audit(by_space.iter().map(entry).collect()).await?;
            self.dead_letters.remove(|line| written.contains(line))?;
        }
        Ok(Replayed { written: written.len(), failures })
    }

    /// The outer error is the database's, and the inner one is this line's own.
    async fn write(&self, line: &str) -> history::Result<Result<(), String>> {
        let entry: Entry = match serde_json::from_str(line) {
            Ok(entry) => entry,
            Err(error) => return Ok(Err(format!("a line cannot be parsed: {error}"))),
        };
        let (sites, Entry::Change(change)) = (Sites::new(self.history.clone()), &entry) else { return Ok(Ok(())) };
        let archive: &dyn Archive = if change.is_of_visitor() { &sites } else { &*self.history };
        let cause = match self.supervisor.catch("replay", archive.write(std::slice::from_ref(&entry))).await {
            Ok(Err(error @ (history::Error::Refused(_) | history::Error::Unreadable(_)))) => error.to_string(),
            Ok(written) => return written.map(Ok),
            Err(_) => "it makes the writer panic".into(),
        };
        Ok(Err(format!("space {:?}, user {:?}: {cause}", &*change.key.space, &*change.key.user)))
    }
}
