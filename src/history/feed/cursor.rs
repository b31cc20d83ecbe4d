//! Positions in the feed, and the latest one that this node knows of.

use std::time::Duration;

use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use tokio::{sync::watch, time::Instant};
use utoipa::ToSchema;

use crate::{history::db::error::Result, time::Time};

/// How often a node polls for events that other nodes have appended. It polls only while a reader is waiting.
pub const POLL_EVERY: Duration = Duration::from_millis(200);

/// A place in the feed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String)]
pub struct Cursor(pub i64);

impl Cursor {
    /// The cursor that corresponds to a time. Cursors are based on the clock rather than on a plain sequence, so that a
    /// database restored from a backup does not reuse any.
    pub fn at(time: Time) -> Self {
        Self(time.0.saturating_mul(1000))
    }

    /// About when the event was stored.
    pub fn time(self) -> Time {
        Time(self.0 / 1000)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// The latest cursor that this node knows of.
#[derive(Default)]
pub struct Head {
    pub known: watch::Sender<Cursor>,
    polled_at: Mutex<Option<Instant>>,
}

impl Head {
    pub fn note(&self, cursor: Cursor) {
        self.known.send_if_modified(|known| std::mem::replace(known, cursor.max(*known)) < cursor);
    }

    /// Whether the caller should poll the database now. It is true at most once every [`POLL_EVERY`], so all waiting
    /// readers share one query.
    pub fn claim_poll(&self) -> bool {
        let mut polled_at = self.polled_at.lock();
        let due = polled_at.is_none_or(|at| at.elapsed() >= POLL_EVERY);
        if due {
            *polled_at = Some(Instant::now());
        }
        due
    }
}
