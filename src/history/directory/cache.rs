//! This node's cache of spaces. While the database is down, it keeps serving the last version that it loaded.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::RwLock;
use tokio::time::{Instant, timeout};

use crate::{
    directory::{Space, SpaceId},
    history::db::{
        database::History,
        error::{Error, Result},
    },
    supervisor::Supervisor,
};

/// How long an entry is used before it is reloaded. Nodes are notified when a space changes, so this matters only if a
/// notification is lost.
const FRESH_FOR: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const LOAD_TIMEOUT: Duration = Duration::from_secs(2);
/// Once the cache has this many entries, expired ones are evicted before it grows further.
const EVICT_ABOVE: usize = 50_000;

pub struct SpaceCache {
    history: Arc<History>,
    supervisor: Arc<Supervisor>,
    cached: RwLock<HashMap<SpaceId, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    known: RwLock<Option<Known>>,
    /// Held during a load, so that concurrent callers share one query and an older result never replaces a newer one.
    loading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Known {
    space: Arc<Space>,
    exists: bool,
    fresh_until: Instant,
}

impl SpaceCache {
    pub fn new(history: Arc<History>, supervisor: Arc<Supervisor>) -> Self {
        Self { history, supervisor, cached: RwLock::default() }
    }

    /// Returns the space, or a default one if it does not exist. This never fails, because presence must keep working
    /// without the database: if a load fails, it returns the last version loaded, or else the default.
    pub async fn get(&self, id: &SpaceId) -> Arc<Space> {
        self.known(id, false).await.space
    }

    /// Like `get`, for an id from an unauthenticated request. An unknown id gives `None` and is not cached, so made-up
    /// ids cannot fill the cache.
    pub async fn find(&self, id: &SpaceId) -> Result<Option<Arc<Space>>> {
        if !self.cached.read().contains_key(id) {
            if !self.history.is_reachable() {
                return Err(Error::Away("its last write failed".into()));
            }
            if !Box::pin(self.history.has_space(id)).await? {
                return Ok(None);
            }
        }
        Ok(Some(self.get(id).await))
    }

    /// As `get`, and creates the space in the background if it does not exist.
    pub async fn open(&self, id: &SpaceId) -> Arc<Space> {
        let known = self.known(id, false).await;
        if !known.exists {
            *self.slot(id).known.write() = Some(Known { exists: true, ..known.clone() });
            let (history, id) = (self.history.clone(), id.clone());
            // If this fails, the first change in the space creates it.
            self.supervisor.spawn("new space", async move || _ = history.edit_space(&id, |_| Ok(())).await);
        }
        known.space
    }

    pub async fn reload(&self, id: &SpaceId) -> Arc<Space> {
        self.known(id, true).await.space
    }

    /// Expires every entry, so that each space is reloaded on its next use.
    pub fn expire(&self) {
        for slot in self.cached.read().values() {
            slot.known.write().iter_mut().for_each(|known| known.fresh_until = Instant::now());
        }
    }

    /// Returns the cached space, even if it has expired, and never loads it.
    pub fn peek(&self, id: &SpaceId) -> Option<Arc<Space>> {
        self.cached.read().get(id)?.known.read().as_ref().map(|known| known.space.clone())
    }

    fn slot(&self, id: &SpaceId) -> Arc<Slot> {
        if let Some(slot) = self.cached.read().get(id) {
            return slot.clone();
        }
        let mut cached = self.cached.write();
        if cached.len() >= EVICT_ABOVE && cached.len() == cached.capacity() && self.history.is_reachable() {
            cached.retain(|_, slot| slot.fresh().is_some());
        }
        cached.entry(id.clone()).or_default().clone()
    }

    async fn known(&self, id: &SpaceId, reload: bool) -> Known {
        let slot = self.slot(id);
        match slot.fresh().filter(|_| !reload) {
            Some(known) => known,
            None => Box::pin(self.load(id, &slot, reload)).await,
        }
    }

    async fn load(&self, id: &SpaceId, slot: &Slot, reload: bool) -> Known {
        let _guard = slot.loading.lock().await;
        if let Some(known) = slot.fresh().filter(|_| !reload) {
            return known;
        }
        let worth_trying = reload || self.history.is_reachable();
        let loaded = if worth_trying { timeout(LOAD_TIMEOUT, self.history.space(id)).await.ok() } else { None };
        let blank = || Arc::new(self.history.new_space(id));
        let known = match loaded {
            Some(Ok(space)) => Known {
                exists: space.is_some(),
                space: space.map_or_else(blank, Arc::new),
                fresh_until: Instant::now() + FRESH_FOR,
            },
            _ => {
                let space = slot.known.read().as_ref().map_or_else(blank, |last| last.space.clone());
                Known { space, exists: true, fresh_until: Instant::now() + RETRY_AFTER }
            }
        };
        slot.known.write().insert(known).clone()
    }
}

impl Slot {
    fn fresh(&self) -> Option<Known> {
        self.known.read().clone().filter(|known| known.fresh_until > Instant::now())
    }
}
