//! The time by which old rows are deleted and days are judged to be over.
//!
//! A node that starts long after the last one stopped cannot tell a long outage from a clock that is ahead, and
//! deleting by a wrong clock cannot be undone. So after such a jump this time goes on from where it was, and runs at
//! double speed until it has caught up.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    clock::Clock,
    history::{
        db::{
            database::History,
            error::Result,
            sql::{counter, set_counter},
        },
        write::archive::Archive,
    },
    time::Time,
};

const COUNTER: &str = "trusted_time";
/// A jump that is no longer is believed. Nothing is then deleted more than this much too early.
const BELIEVED: Duration = Duration::from_secs(86_400);

pub struct TrustedTime {
    history: Arc<History>,
    clock: Arc<Clock>,
    /// The latest trusted time, and when it was read.
    latest: Mutex<(Time, Instant)>,
}

impl TrustedTime {
    /// Must be called before this node records a sign of life.
    pub async fn load(history: Arc<History>, clock: Arc<Clock>) -> Result<Self> {
        let stored = match counter(&history.reader, COUNTER).await? {
            0 => history.signs_of_life().await?.into_values().map(|sign| sign.at).max().unwrap_or(clock.now()),
            stored => Time(stored),
        };
        Ok(Self { history, clock, latest: (stored, Instant::now()).into() })
    }

    pub fn now(&self) -> Time {
        let (now, mut latest) = (self.clock.now(), self.latest.lock());
        let earned = latest.0 + latest.1.elapsed() * 2;
        *latest = (if now <= earned + BELIEVED { now } else { earned }, Instant::now());
        latest.0
    }

    /// How far the clock is ahead of the trusted time.
    pub fn lag(&self) -> Duration {
        let now = self.clock.now();
        now.since(self.now())
    }

    /// Stores the time for the next start.
    pub async fn save(&self) -> Result<()> {
        let transaction = self.history.begin_write().await?;
        set_counter(&*transaction, COUNTER, self.now().0).await?;
        transaction.commit().await
    }
}
