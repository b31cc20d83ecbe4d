//! Writes one batch, and finds out whose fault it is if that fails.
//!
//! A batch that the database refuses, or that makes the writer panic, is halved until the entry at fault stands alone.
//! That entry is set aside, so that it holds up no other. Anything else, such as a timeout or a deadlock, says nothing
//! about the entries, and they all stay in the queue.

use std::{collections::BTreeSet, io, ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{batch_size::BatchSize, dead_letters::DeadLetters};
use crate::{
    clock::Clock,
    directory::Key,
    history::{self, Archive},
    ledger::Entry,
    live::{self, Batch, Queue},
    metrics::Metrics,
    supervisor::{Panicked, Supervisor},
    time::Time,
};

/// The name under which the persistence actor's panics are counted.
pub const PERSISTENCE: &str = "persistence";
/// An entry is set aside only after it has made the writer panic this often on its own.
const PANICS_ALONE: u32 = 3;
/// If the changes of this many users fail with no success in between, the fault cannot be in the changes.
const USERS_IN_A_ROW: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Queue(#[from] live::Away),
    #[error(transparent)]
    Database(#[from] history::Error),
    #[error("cannot set a change aside: {0}")]
    DeadLetters(#[from] io::Error),
    #[error("every change fails to be written, so no more are set aside: {0}")]
    EverythingFails(String),
}

/// Why a batch was not finished.
pub enum Interruption {
    Failed(WriteError),
    /// With what is left of the batch, unless it should be taken afresh.
    Panicked(Panicked, Option<Unfinished>),
}

impl<E: Into<WriteError>> From<E> for Interruption {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// A batch that has been taken and not yet acknowledged.
pub struct Unfinished {
    batch: Batch,
    taken_at: Time,
    /// The ranges of its entries that are still to be written, the next one last.
    parts: Vec<Range<usize>>,
    /// How often the next part has panicked, if it is a single entry.
    panics_alone: u32,
}

/// A batch that is in the database.
pub struct Written {
    pub entries: usize,
    pub taken_at: Time,
    /// All that was queued before this time is in the database.
    pub written_until: Time,
}

pub struct BatchWriter {
    pub clock: Arc<Clock>,
    pub queue: Arc<dyn Queue>,
    pub archive: Arc<dyn Archive>,
    pub dead_letters: DeadLetters,
    pub metrics: Arc<Metrics>,
    pub supervisor: Arc<Supervisor>,
    /// The users whose changes have been set aside since a change was last written.
    pub failed_in_a_row: Mutex<BTreeSet<Key>>,
    pub size: Mutex<BatchSize>,
}

impl BatchWriter {
    /// Finishes the `unfinished` batch, or else takes and writes the next. What is not written stays in the queue.
    pub async fn write(&self, unfinished: Option<Unfinished>) -> Result<Written, Interruption> {
        let written = self.supervisor.catch(PERSISTENCE, self.try_write(unfinished)).await;
        let written = written.unwrap_or_else(|panicked| Err(Interruption::Panicked(panicked, None)));
        if let Err(Interruption::Failed(_) | Interruption::Panicked(_, None)) = written
            && let Ok(Err(error)) = self.supervisor.catch(PERSISTENCE, self.queue.postpone()).await
        {
            return Err(error.into());
        }
        written
    }

    async fn try_write(&self, unfinished: Option<Unfinished>) -> Result<Written, Interruption> {
        let mut work = match unfinished {
            Some(work) => work,
            None => self.take().await?,
        };
        while let Some(part) = work.parts.pop() {
            match self.supervisor.catch(PERSISTENCE, self.commit(&work.batch.entries[part.clone()])).await {
                Ok(Ok(())) => work.panics_alone = 0,
                Ok(Err(error @ (history::Error::Refused(_) | history::Error::Unreadable(_)))) => {
                    self.narrow_down(&mut work, part, &error.to_string()).await?;
                }
                Ok(Err(error)) => return Err(error.into()),
                Err(panicked) => return Err(self.after_panic(work, part, panicked).await?),
            }
        }
        self.set_aside(std::mem::take(&mut work.batch.unreadable), "it cannot be parsed").await?;
        if self.queue.is_spooling() {
            self.archive.sync().await?;
        }
        let entries = work.batch.entries.len();
        Ok(Written { entries, taken_at: work.taken_at, written_until: self.queue.acknowledge(work.batch).await? })
    }

    async fn take(&self) -> live::Result<Unfinished> {
        let (taken_at, most) = (self.clock.now(), self.size.lock().get());
        let batch = self.queue.take(taken_at, most).await?;
        let parts = Vec::from_iter(Some(0..batch.entries.len()).filter(|all| !all.is_empty()));
        Ok(Unfinished { batch, taken_at, parts, panics_alone: 0 })
    }

    #[tracing::instrument(name = "batch", skip_all, fields(entries = entries.len()))]
    async fn commit(&self, entries: &[Entry]) -> history::Result<()> {
        let began = Instant::now();
        let written = self.archive.write(entries).await;
        written.inspect_err(|_| self.size.lock().note_failed(entries.len(), began.elapsed()))?;
        self.size.lock().note_written(entries.len(), began.elapsed());
        self.metrics.write_seconds.observe(began.elapsed().as_secs_f64());
        if entries.iter().any(|entry| matches!(entry, Entry::Change(_))) {
            self.failed_in_a_row.lock().clear();
        }
        Ok(())
    }

    /// Decides how to go on after the restart. A panic in writing no entries at all unwinds from here.
    async fn after_panic(
        &self,
        mut work: Unfinished,
        part: Range<usize>,
        panicked: Panicked,
    ) -> Result<Interruption, WriteError> {
        // If even an empty batch fails, the writer is broken, and no entry is to blame.
        self.archive.write(&[]).await?;
        work.panics_alone += u32::from(part.len() == 1);
        if (1..PANICS_ALONE).contains(&work.panics_alone) {
            work.parts.push(part);
            return Ok(Interruption::Panicked(panicked, Some(work)));
        }
        self.narrow_down(&mut work, part, "it makes the writer panic").await?;
        // This is progress, so the restart need not wait.
        Ok(Interruption::Panicked(Panicked { pause: Duration::ZERO }, Some(work)))
    }

    /// Halves a part that has failed, or sets its only entry aside.
    async fn narrow_down(&self, work: &mut Unfinished, part: Range<usize>, cause: &str) -> Result<(), WriteError> {
        work.panics_alone = 0;
        match &work.batch.entries[part.clone()] {
            // The next sign of life replaces this one.
            [Entry::Alive { .. }] => {}
            [entry @ Entry::Change(change)] => {
                if !self.may_blame(&change.key) {
                    return Err(WriteError::EverythingFails(cause.into()));
                }
                self.set_aside(vec![serde_json::to_string(entry).map_err(io::Error::from)?], cause).await?;
            }
            _ => {
                let middle = part.start + part.len() / 2;
                work.parts.extend([middle..part.end, part.start..middle]);
            }
        }
        Ok(())
    }

    fn may_blame(&self, user: &Key) -> bool {
        let mut users = self.failed_in_a_row.lock();
        users.len() < USERS_IN_A_ROW && {
            users.insert(user.clone());
            true
        }
    }

    async fn set_aside(&self, lines: Vec<String>, cause: &str) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let (dead_letters, count) = (self.dead_letters.clone(), lines.len());
        tokio::task::spawn_blocking(move || dead_letters.append(&lines)).await??;
        self.metrics.rows_set_aside.inc_by(count as u64);
        let file = self.dead_letters.path();
        tracing::error!(count, ?cause, ?file, "changes are set aside; `rollcall replay` tries them again");
        Ok(())
    }
}
