//! The persistence actor: empties the queue into history, in batches.

use std::{io::Write, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::engine::Engine;
use crate::{
    history,
    ledger::Entry,
    live::{self, BATCH},
};

/// Long enough to gather a batch, and short enough for a write to be visible well within a second.
const PAUSE: Duration = Duration::from_millis(100);
/// Much of a transaction's cost is the same whatever it holds, so in a rush each entry lengthens the next pause.
const PAUSE_EACH: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// Rule 11: how often a node records that it is alive.
const ALIVE_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] live::Away),
    #[error(transparent)]
    History(#[from] history::Error),
}

#[derive(Clone)]
pub struct Persistence {
    pub engine: Arc<Engine>,
    /// The file that takes what the database refuses.
    pub set_aside: PathBuf,
}

impl Persistence {
    pub async fn run(self) {
        let writing = async {
            let mut failing = false;
            loop {
                let written = self.drain().await;
                match (&written, std::mem::replace(&mut failing, written.is_err())) {
                    (Ok(_), true) => tracing::info!("history is being written again"),
                    (Err(error), false) => tracing::warn!("history has to wait: {error}"),
                    _ => {}
                }
                let Ok(entries) = written else {
                    sleep(RETRY_AFTER).await;
                    continue;
                };
                let pause = LONGEST_PAUSE.min(PAUSE + PAUSE_EACH * entries as u32);
                tokio::select! {
                    biased;
                    () = self.engine.flush_wanted.notified() => {}
                    () = sleep(pause).then(|()| self.engine.store.until_queued()) => {}
                }
            }
        };
        let living = async {
            // A little early, so that the write itself does not stretch the interval.
            let mut ticks = tokio::time::interval(ALIVE_EVERY - PAUSE * 2);
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                self.engine.store.note_alive(self.engine.clock.now()).await;
                self.engine.flush_wanted.notify_one();
            }
        };
        tokio::join!(writing, living);
    }

    /// Writes until it has caught up, or until what is left is in other nodes' hands. Gives the size of the last batch.
    pub async fn drain(&self) -> Result<usize, Error> {
        let Engine { store, clock, .. } = &*self.engine;
        let began = clock.now();
        loop {
            let entries = store.take(clock.now()).await?;
            if let Err(error) = self.write(&entries).await {
                store.postpone().await?;
                return Err(error.into());
            }
            self.engine.note_written(store.acknowledge().await?);
            if self.engine.written_until() > began || entries.len() < BATCH / 16 {
                return Ok(entries.len());
            }
        }
    }

    /// Halves a batch that the database refuses until the entries at fault stand alone.
    async fn write(&self, entries: &[Entry]) -> history::Result<()> {
        let mut parts = vec![entries];
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            let began = Instant::now();
            match (self.engine.archive.write(part).await, part) {
                (Ok(()), _) => self.engine.metrics.write_seconds.observe(began.elapsed().as_secs_f64()),
                (Err(error @ (history::Error::Refused(_) | history::Error::Unreadable(_))), [entry]) => {
                    self.set_aside(entry, &error)
                }
                (Err(history::Error::Refused(_) | history::Error::Unreadable(_)), _) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(())
    }

    fn set_aside(&self, entry: &Entry, error: &history::Error) {
        self.engine.metrics.rows_set_aside.inc();
        let file = std::fs::File::options().append(true).create(true).open(&self.set_aside);
        let kept = file.and_then(|mut file| writeln!(file, "{}", serde_json::to_string(entry)?));
        tracing::error!(error = ?error.to_string(), file = ?self.set_aside, ?kept, "a change is set aside");
    }
}
