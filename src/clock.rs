//! The one clock that presence reads: a reference clock's time at start, carried on by the monotonic clock.
//!
//! So a wall clock that steps times nobody out, and makes no negative or overlapping span. The reference is the wall
//! clock on a single node, and Redis's clock in a cluster.
//!
//! The monotonic clock also runs on while the process does not, as in a paused virtual machine. A serving node reads
//! its clock at least once a second, so a longer gap between two readings shows that it was frozen.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::RwLock;
use tokio::time::Instant;

use crate::time::{Freeze, Time};

/// A smaller difference from the reference clock is left alone.
const TOLERANCE_MS: i64 = 50;
/// The most that one call of `follow` corrects while people are online. Made every 2 s, that is 18 s an hour.
const SLEW_MS: i64 = 10;
/// A longer gap between two readings is a freeze.
const FREEZE_MS: i64 = 2500;
/// Readings that are closer together are not noted, so that threads seldom write to the same memory.
const NOTE_EVERY_MS: i64 = 50;

pub struct Clock {
    origin: Instant,
    origin_ms: AtomicI64,
    /// How long after `origin` the clock was last read; `i64::MAX` until freezes are watched for.
    read_at_ms: AtomicI64,
    freeze: RwLock<Option<Freeze>>,
}

impl Clock {
    pub fn starting_at(start: Time) -> Self {
        Self { origin: Instant::now(), origin_ms: start.0.into(), read_at_ms: i64::MAX.into(), freeze: None.into() }
    }

    /// What tokens' times are compared with.
    pub fn wall() -> Time {
        Timestamp::now().into()
    }

    pub fn now(&self) -> Time {
        let elapsed_ms = self.elapsed_ms();
        if elapsed_ms - self.read_at_ms.load(Relaxed) >= NOTE_EVERY_MS {
            self.note_reading(elapsed_ms);
        }
        Time(self.origin_ms.load(Relaxed) + elapsed_ms)
    }

    fn elapsed_ms(&self) -> i64 {
        self.origin.elapsed().as_millis() as i64
    }

    /// Under the lock, so that no thread that has woken sees the new reading without the freeze.
    fn note_reading(&self, elapsed_ms: i64) {
        let mut latest = self.freeze.write();
        let (before_ms, origin_ms) = (self.read_at_ms.fetch_max(elapsed_ms, Relaxed), self.origin_ms.load(Relaxed));
        if elapsed_ms - before_ms > FREEZE_MS {
            let (from, until) = (Time(origin_ms + before_ms + NOTE_EVERY_MS), Time(origin_ms + elapsed_ms));
            // What arrived during the freeze before this one may still be unread.
            let from = latest.filter(|earlier| earlier.may_have_delayed(from)).map_or(from, |earlier| earlier.from);
            *latest = Some(Freeze { from, until });
        }
    }

    /// From now on, the caller must see that the clock is read at least once a second.
    pub fn watch_for_freezes(&self) {
        self.read_at_ms.store(self.elapsed_ms(), Relaxed);
    }

    pub fn last_freeze(&self) -> Option<Freeze> {
        self.now();
        *self.freeze.read()
    }

    /// The time at which the sender of a request that has just been read is known to have been there: now, or the start
    /// of a freeze that the request may have waited through.
    pub fn heard_at(&self) -> Time {
        let now = self.now();
        self.last_freeze().filter(|freeze| freeze.may_have_delayed(now)).map_or(now, |freeze| freeze.from)
    }

    /// When a timer must fire for `now` to have reached `time`; within a day, so that the sum cannot overflow.
    pub fn instant(&self, time: Time) -> Instant {
        let latest = self.now() + Duration::from_secs(86_400);
        self.origin + time.min(latest).since(Time(self.origin_ms.load(Relaxed)))
    }

    /// Moves to `time` if that is later.
    pub fn skip_to(&self, time: Time) {
        self.origin_ms.fetch_add((time.0 - self.now().0).max(0), Relaxed);
    }

    /// Creeps towards the reference clock. With nobody here a jump forward credits no one, so it is made at once.
    pub fn follow(&self, reference: Time, nobody_here: bool) {
        match reference.0 - self.now().0 {
            behind if behind.abs() <= TOLERANCE_MS => {}
            behind if behind > 0 && nobody_here => self.skip_to(reference),
            behind => _ = self.origin_ms.fetch_add(SLEW_MS * behind.signum(), Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_step_of_the_wall_clock_is_taken_slowly_while_anyone_is_here() {
        let clock = Clock::starting_at(Time(5_000_000));
        clock.follow(Time(9_000_000), false);
        assert_eq!(clock.now(), Time(5_000_010));
        clock.follow(Time(1_000_000), true);
        assert_eq!(clock.now(), Time(5_000_000));
        clock.follow(Time(9_000_000), true);
        assert_eq!(clock.now(), Time(9_000_000));
    }

    #[tokio::test(start_paused = true)]
    async fn what_is_read_just_after_a_freeze_is_dated_before_it() {
        let clock = Clock::starting_at(Time(0));
        clock.watch_for_freezes();
        let heard_after = async |seconds| {
            advance(Duration::from_secs(seconds)).await;
            clock.heard_at().0 / 1000
        };
        assert_eq!([heard_after(1).await, heard_after(100).await], [1, 1]);
        assert_eq!(heard_after(50).await, 1, "it was frozen again at once");
        assert_eq!([heard_after(2).await, heard_after(2).await, heard_after(2).await], [1, 1, 157]);
    }
}
