//! This node's cache of spaces. While the database is down, it keeps serving the last version that it loaded.
//!
//! A space that could never be loaded is *unknown*, which is not the same as empty: it may have barred users.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use tokio::time::{Instant, timeout};

use super::space_loader::{LoadedSpace, SpaceLoader};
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
    loader: SpaceLoader,
    changed: tokio::sync::Notify,
    /// The spaces to create in the next transaction.
    missing: Arc<Mutex<Vec<SpaceId>>>,
}

#[derive(Default)]
struct Slot {
    known: RwLock<Option<Known>>,
    /// When a load last failed.
    failed_at: RwLock<Option<Instant>>,
    /// Held during a load, so that concurrent callers share one query and an older result never replaces a newer one.
    loading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Known {
    space: Arc<Space>,
    exists: bool,
    /// The space has changed since, and could not be loaded again.
    outdated: bool,
    fresh_until: Instant,
}

/// Why a space is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Cached,
    Latest,
    /// It is known to have changed.
    Changed,
}

impl SpaceCache {
    pub fn new(history: Arc<History>, supervisor: Arc<Supervisor>) -> Self {
        Self {
            history,
            supervisor,
            cached: RwLock::default(),
            loader: SpaceLoader::default(),
            changed: Default::default(),
            missing: Arc::default(),
        }
    }

    /// Returns the space, or a default one if it does not exist. If a load fails, it returns the last version loaded,
    /// because presence must keep working without the database. It fails only if there is none.
    pub async fn get(&self, id: &SpaceId) -> Result<Arc<Space>> {
        Ok(self.known(id, Need::Cached).await?.space)
    }

    /// Like `get`, for an id from an unauthenticated request. An unknown id gives `None` and is not cached, so made-up
    /// ids cannot fill the cache.
    pub async fn find(&self, id: &SpaceId) -> Result<Option<Arc<Space>>> {
        if !self.cached.read().contains_key(id) {
            if !self.history.is_readable() {
                return Err(Error::Away("it does not answer".into()));
            }
            if !Box::pin(self.history.has_space(id)).await? {
                return Ok(None);
            }
        }
        self.get(id).await.map(Some)
    }

    /// As `get`, for checking a user's token, so it also fails if the cached version is known to be outdated.
    pub async fn for_sign_in(&self, id: &SpaceId) -> Result<Arc<Space>> {
        Some(self.known(id, Need::Cached).await?)
            .filter(|known| !known.outdated)
            .map(|known| known.space)
            .ok_or_else(unknown)
    }

    /// Creates a cached space in the background if it does not exist.
    pub fn create_if_missing(&self, id: &SpaceId) {
        let slot = self.slot(id);
        if slot.known.read().as_ref().is_some_and(|known| !known.exists) {
            slot.known.write().iter_mut().for_each(|known| known.exists = true);
            let mut waiting = self.missing.lock();
            waiting.push(id.clone());
            if waiting.len() == 1 {
                let (history, missing) = (self.history.clone(), self.missing.clone());
                // If this fails, the first change in the space creates it.
                self.supervisor.spawn("new space", async move || _ = create_spaces(&history, &missing).await);
            }
        }
    }

    pub async fn reload(&self, id: &SpaceId) -> Result<Arc<Space>> {
        Ok(self.known(id, Need::Latest).await?.space)
    }

    /// As `reload`, for a space that is known to have changed.
    pub async fn note_change(&self, id: &SpaceId) -> Result<Arc<Space>> {
        let known = self.known(id, Need::Changed).await;
        self.changed.notify_waiters();
        Ok(known?.space)
    }

    /// Resolves when any space has been loaded again because it changed.
    pub async fn until_any_changes(&self) {
        self.changed.notified().await;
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

    /// The spaces that exist, and that this node has had to load.
    pub fn loaded(&self) -> Vec<Arc<Space>> {
        let known = |slot: &Arc<Slot>| slot.known.read().clone().filter(|known| known.exists);
        self.cached.read().values().filter_map(known).map(|known| known.space).collect()
    }

    fn slot(&self, id: &SpaceId) -> Arc<Slot> {
        if let Some(slot) = self.cached.read().get(id) {
            return slot.clone();
        }
        let mut cached = self.cached.write();
        if cached.len() >= EVICT_ABOVE && cached.len() == cached.capacity() && self.history.is_readable() {
            cached.retain(|_, slot| slot.fresh().is_some());
        }
        cached.entry(id.clone()).or_default().clone()
    }

    async fn known(&self, id: &SpaceId, need: Need) -> Result<Known> {
        let slot = self.slot(id);
        match slot.fresh().filter(|_| need == Need::Cached) {
            Some(known) => Ok(known),
            None => Box::pin(self.load(id, &slot, need)).await.ok_or_else(unknown),
        }
    }

    async fn load(&self, id: &SpaceId, slot: &Slot, need: Need) -> Option<Known> {
        let _guard = slot.loading.lock().await;
        if let Some(known) = slot.fresh().filter(|_| need == Need::Cached) {
            return Some(known);
        }
        let last = slot.known.read().clone();
        let usable = last.as_ref().is_some_and(|last| !last.outdated);
        let just_failed = slot.failed_at.read().is_some_and(|at| at.elapsed() < RETRY_AFTER);
        if need != Need::Cached || !just_failed && (self.history.is_readable() || !usable) {
            match timeout(LOAD_TIMEOUT, self.read(id)).await {
                Ok(Ok(known)) => return Some(slot.known.write().insert(known).clone()),
                Ok(Err(error @ Error::Unreadable(_))) => tracing::error!(space = ?&**id, "{error}"),
                _ => {}
            }
            *slot.failed_at.write() = Some(Instant::now());
        }
        let last = last?;
        let outdated = last.outdated || need == Need::Changed;
        let known = Known { outdated, fresh_until: Instant::now() + RETRY_AFTER, ..last };
        Some(slot.known.write().insert(known).clone())
    }

    async fn read(&self, id: &SpaceId) -> Result<Known> {
        let LoadedSpace { space, exists } = self.loader.load(&self.history, id).await?;
        Ok(Known { space: Arc::new(space), exists, outdated: false, fresh_until: Instant::now() + FRESH_FOR })
    }
}

/// One transaction creates all the spaces that have been asked for by the time it has the write lock.
async fn create_spaces(history: &History, missing: &Mutex<Vec<SpaceId>>) -> Result<()> {
    let transaction = history.begin_write().await;
    let (ids, transaction) = (std::mem::take(&mut *missing.lock()), transaction?);
    history.ensure_spaces(&transaction, ids.iter().collect()).await?;
    transaction.commit().await
}

fn unknown() -> Error {
    Error::Away("the space cannot be loaded".into())
}

impl Slot {
    fn fresh(&self) -> Option<Known> {
        self.known.read().clone().filter(|known| known.fresh_until > Instant::now())
    }
}
