//! A stretch of time in which the process did not run.

use std::time::Duration;

use super::instant::Time;

/// Long enough for a node that has woken to read all that arrived while it was frozen.
const CATCHING_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freeze {
    pub from: Time,
    pub until: Time,
}

impl Freeze {
    pub fn length(self) -> Duration {
        self.until.since(self.from)
    }

    pub fn caught_up_at(self) -> Time {
        self.until + CATCHING_UP
    }

    /// Whether something that was read at `read_at` may have been sent at any time since the freeze began. A reading can
    /// be just before `until`, since the clock may creep back.
    pub fn may_have_delayed(self, read_at: Time) -> bool {
        self.from < read_at && read_at < self.caught_up_at()
    }
}
