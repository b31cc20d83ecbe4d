//! Chooses how many entries the next batch may have.
//!
//! A large batch spreads a transaction's round trips over more changes, but holds the write lock for longer. One that
//! is too large to be written in time would be tried for ever.

use std::time::Duration;

use crate::{history::WRITE_TIMEOUT, live::BATCH};

const LARGEST: usize = 4 * BATCH;
/// A batch above the usual size should not keep other writers waiting for longer than this.
const BRISK: Duration = Duration::from_millis(1500);

pub struct BatchSize(usize);

impl Default for BatchSize {
    fn default() -> Self {
        Self(BATCH)
    }
}

impl BatchSize {
    pub fn get(&self) -> usize {
        self.0
    }

    /// Doubles the size if there is a backlog, and twice as much would still be written in good time.
    pub fn note_written(&mut self, entries: usize, took: Duration) {
        let allowed = if self.0 < BATCH { WRITE_TIMEOUT / 2 } else { BRISK };
        if entries > self.0 / 2 && took * 2 < allowed {
            self.0 = (self.0 * 2).min(if self.0 < BATCH { BATCH } else { LARGEST });
        } else if took > BRISK && self.0 > BATCH {
            self.0 = BATCH.max(self.0 / 2);
        }
    }

    /// Halves the size after a timeout. A quicker failure, such as a refused connection, says nothing about the size.
    pub fn note_failed(&mut self, entries: usize, took: Duration) {
        if took >= WRITE_TIMEOUT {
            self.0 = entries.min(self.0).div_ceil(2).max(1);
        }
    }
}
