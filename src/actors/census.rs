//! Rosters for callers who ask often and can do with an answer up to a second old.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

use super::engine::{Engine, Failure};
use crate::{
    directory::{SpaceId, UserId},
    presence::{Counts, Record, Sight},
};

const FRESH_FOR: Duration = Duration::from_secs(1);
/// Below this, one more or fewer shows, and reading them all again costs little.
const SMALL: usize = 100;

pub struct Count {
    pub roster: Vec<(UserId, Arc<Record>)>,
    public: Counts,
    full: Counts,
}

impl Count {
    pub fn counts(&self, sight: Sight) -> &Counts {
        if sight == Sight::Full { &self.full } else { &self.public }
    }
}

#[derive(Default)]
pub struct RosterCache {
    taken: Mutex<HashMap<SpaceId, Taken>>,
}

type Taken = (Instant, Arc<OnceCell<Arc<Count>>>);

impl RosterCache {
    /// Callers within the same second share one reading of the store.
    pub async fn of(&self, engine: &Engine, space: &SpaceId) -> Result<Arc<Count>, Failure> {
        let cell = {
            let mut taken = self.taken.lock();
            let (at, cell) = taken.entry(space.clone()).or_insert_with(|| (Instant::now(), Arc::default()));
            if at.elapsed() >= FRESH_FOR {
                (*at, *cell) = (Instant::now(), Arc::default());
            }
            cell.clone()
        };
        let take = || async {
            let roster = engine.store.roster(space).await?;
            let counts = |sight| engine.count(roster.iter().map(|(_, record)| &**record), sight);
            Ok(Arc::new(Count { public: counts(Sight::Public), full: counts(Sight::Full), roster }))
        };
        cell.get_or_try_init(take).await.cloned()
    }

    pub fn retake_if_small(&self, space: &SpaceId) {
        let mut taken = self.taken.lock();
        if taken.get(space).and_then(|(_, cell)| cell.get()).is_some_and(|count| count.roster.len() < SMALL) {
            taken.remove(space);
        }
    }

    pub fn drop_stale(&self) {
        self.taken.lock().retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
    }
}

impl Engine {
    pub fn count<'a>(&self, records: impl IntoIterator<Item = &'a Record>, sight: Sight) -> Counts {
        Counts::of(records, sight, self.clock.now() - self.timings.recent_window)
    }
}
