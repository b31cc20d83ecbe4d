//! The one clock that presence reads: the wall clock at start, carried on by the monotonic clock.
//!
//! So a wall clock that steps times nobody out, and makes no negative or overlapping span.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::Timestamp;
use tokio::time::Instant;

use crate::time::Time;

/// A smaller difference from the wall clock is left alone.
const TOLERANCE_MS: i64 = 50;
/// The most that one call of `follow` corrects while people are online. Made every 2 s, that is 18 s an hour.
const SLEW_MS: i64 = 10;

pub struct Clock {
    origin: Instant,
    origin_ms: AtomicI64,
}

impl Clock {
    pub fn starting_at(start: Time) -> Self {
        Self { origin: Instant::now(), origin_ms: AtomicI64::new(start.0) }
    }

    /// What tokens' times are compared with.
    pub fn wall() -> Time {
        Timestamp::now().into()
    }

    pub fn now(&self) -> Time {
        Time(self.origin_ms.load(Relaxed) + self.origin.elapsed().as_millis() as i64)
    }

    /// When a timer must fire for `now` to have reached `time`; within a day, so that the sum cannot overflow.
    pub fn instant(&self, time: Time) -> Instant {
        let latest = Time(self.now().0 + 86_400_000);
        self.origin + time.min(latest).since(Time(self.origin_ms.load(Relaxed)))
    }

    /// Moves to `time` if that is later.
    pub fn skip_to(&self, time: Time) {
        self.origin_ms.fetch_add((time.0 - self.now().0).max(0), Relaxed);
    }

    /// Creeps towards the wall clock. With nobody here a jump forward credits no one, so it is made at once.
    pub fn follow(&self, wall: Time, nobody_here: bool) {
        match wall.0 - self.now().0 {
            behind if behind.abs() <= TOLERANCE_MS => {}
            behind if behind > 0 && nobody_here => self.skip_to(wall),
            behind => _ = self.origin_ms.fetch_add(SLEW_MS * behind.signum(), Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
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
}
