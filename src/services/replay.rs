//! Tries again to write the changes that were set aside.

use std::{collections::HashSet, sync::Arc};

use super::common::error::Result;
use crate::{
    actors::persistence::DeadLetters,
    history::{self, Archive, History, Sites},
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
        let (mut written, mut failures) = (HashSet::new(), Vec::new());
        for line in self.dead_letters.read()? {
            match self.write(&line).await? {
                Ok(()) => _ = written.insert(line),
                Err(cause) => failures.push(cause),
            }
        }
        if !written.is_empty() {
            self.history.sync_to_disk().await?;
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
