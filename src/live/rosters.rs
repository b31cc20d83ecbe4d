//! This node's [`Roster`] of each space that has been asked about.
//!
//! A roster is read from the live store once. From then on it is told of this node's commits and of other nodes'
//! changes. Whenever it may have missed one, or the store may have lost one, it is dropped and later read again.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::{Notify, OnceCell},
    task::yield_now,
    time::Instant,
};

use super::{error::Result, store::Store};
use crate::{
    clock::Clock,
    directory::{Key, SpaceId},
    presence::{Record, roster::Roster},
};

/// How many records are taken in at a time, so that reading a large space holds up no commit.
const LOADED_AT_ONCE: usize = 1024;
const EMPTY_KEPT: Duration = Duration::from_secs(60);

pub struct Rosters {
    clock: Arc<Clock>,
    store: Arc<dyn Store>,
    recent_window: Duration,
    spaces: RwLock<HashMap<SpaceId, Arc<SharedRoster>>>,
}

pub struct SharedRoster {
    clock: Arc<Clock>,
    roster: Mutex<Roster>,
    loaded_at: OnceCell<Instant>,
    /// Tells the requests that wait for an agent that an available user's record has changed.
    pub someone_available: Notify,
}

impl SharedRoster {
    /// Commits in this space wait while `question` runs.
    pub fn ask<T>(&self, question: impl FnOnce(&mut Roster) -> T) -> T {
        let mut roster = self.roster.lock();
        roster.advance_to(self.clock.now());
        question(&mut roster)
    }
}

impl Rosters {
    pub fn new(clock: Arc<Clock>, store: Arc<dyn Store>, recent_window: Duration) -> Self {
        Self { clock, store, recent_window, spaces: RwLock::default() }
    }

    /// A roster that has every change that was committed, on any node, before this call.
    pub async fn current(&self, space: &SpaceId) -> Result<Arc<SharedRoster>> {
        if self.store.catch_up(space).await? {
            self.as_heard(space).await
        } else {
            self.load(space, self.empty()).await
        }
    }

    /// A roster that may lack other nodes' changes of the last moment. Once it is loaded, the store is not asked.
    pub async fn as_heard(&self, space: &SpaceId) -> Result<Arc<SharedRoster>> {
        let known = self.spaces.read().get(space).cloned();
        let shared = known.unwrap_or_else(|| self.spaces.write().entry(space.clone()).or_insert(self.empty()).clone());
        self.load(space, shared).await
    }

    fn empty(&self) -> Arc<SharedRoster> {
        let roster = Mutex::new(Roster::new(self.recent_window));
        Arc::new(SharedRoster {
            clock: self.clock.clone(),
            roster,
            loaded_at: OnceCell::new(),
            someone_available: Notify::new(),
        })
    }

    /// The roster hears of changes before the store is read, and versions sort out the overlap.
    async fn load(&self, space: &SpaceId, shared: Arc<SharedRoster>) -> Result<Arc<SharedRoster>> {
        let load = || async {
            for (number, members) in self.store.records_of(space).await?.chunks(LOADED_AT_ONCE).enumerate() {
                if number > 0 {
                    yield_now().await;
                }
                shared.ask(|roster| members.iter().for_each(|(user, record)| roster.note(user, record.clone())));
            }
            Result::Ok(Instant::now())
        };
        shared.loaded_at.get_or_try_init(load).await?;
        Ok(shared)
    }

    /// Tells the space's roster, if it has one, of a record that was committed.
    pub fn note(&self, key: &Key, record: &Arc<Record>) {
        if let Some(shared) = self.spaces.read().get(&key.space) {
            shared.roster.lock().note(&key.user, record.clone());
            if record.is_available() {
                shared.someone_available.notify_waiters();
            }
        }
    }

    pub fn clear(&self) {
        let dropped = std::mem::take(&mut *self.spaces.write());
        // Only now, since freeing large rosters takes a while.
        drop(dropped);
    }

    /// Drops the records that count for nothing any more, and the rosters that are left empty.
    pub fn tidy(&self) {
        let all = Vec::from_iter(self.spaces.read().iter().map(|(space, shared)| (space.clone(), shared.clone())));
        for (space, shared) in all {
            let is_empty = shared.ask(|roster| {
                roster.drop_dormant(self.clock.now(), |_| false);
                roster.is_empty()
            });
            if is_empty && shared.loaded_at.get().is_some_and(|at| at.elapsed() > EMPTY_KEPT) {
                self.spaces.write().remove(&space);
            }
        }
    }
}
