//! Rosters for callers who ask often and can do with an answer up to a second old.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

use super::{error::Result, reader::RecordReader};
use crate::{
    directory::{SpaceId, UserId},
    presence::{Counts, Record, Sight},
};

const FRESH_FOR: Duration = Duration::from_secs(1);
/// In a roster below this size one user more or fewer is noticed, and reading it again costs little.
const SMALL: usize = 100;

pub struct CachedRoster {
    pub roster: Vec<(UserId, Arc<Record>)>,
    public: Counts,
    full: Counts,
}

impl CachedRoster {
    pub fn counts(&self, sight: Sight) -> &Counts {
        if sight == Sight::Full { &self.full } else { &self.public }
    }
}

#[derive(Default)]
pub struct RosterCache {
    readings: Mutex<HashMap<SpaceId, Reading>>,
}

type Reading = (Instant, Arc<OnceCell<Arc<CachedRoster>>>);

impl RosterCache {
    /// Callers within the same second share one reading of the store.
    pub async fn of(&self, reader: &RecordReader, space: &SpaceId) -> Result<Arc<CachedRoster>> {
        let cell = {
            let mut readings = self.readings.lock();
            let (at, cell) = readings.entry(space.clone()).or_insert_with(|| (Instant::now(), Arc::default()));
            if at.elapsed() >= FRESH_FOR {
                (*at, *cell) = (Instant::now(), Arc::default());
            }
            cell.clone()
        };
        let take = || async {
            let roster = reader.store.roster(space).await?;
            let counts = |sight| reader.count(roster.iter().map(|(_, record)| &**record), sight);
            Ok(Arc::new(CachedRoster { public: counts(Sight::Public), full: counts(Sight::Full), roster }))
        };
        cell.get_or_try_init(take).await.cloned()
    }

    pub fn forget_if_small(&self, space: &SpaceId) {
        let mut readings = self.readings.lock();
        if readings.get(space).and_then(|(_, cell)| cell.get()).is_some_and(|count| count.roster.len() < SMALL) {
            readings.remove(space);
        }
    }

    pub fn drop_stale(&self) {
        self.readings.lock().retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
    }
}
