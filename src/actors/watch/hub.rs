//! The watch hub: keeps a space's board up to date, and flushes it at most ten times a second.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::{
    sync::{Notify, OnceCell},
    time::{Instant, sleep, timeout},
};

use super::{
    board::{Audience, Board, Ticket},
    outbox::Line,
};
use crate::{
    actors::{
        engine::{Engine, Failure},
        visitors::Visitors,
    },
    directory::{Key, Space, SpaceId, UserId},
    presence::{Record, Scope},
};

const MERGE: Duration = Duration::from_millis(100);
/// How often a hub ages its mirror, and checks whether anyone still watches.
const AGE_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Hubs(RwLock<HashMap<SpaceId, Arc<Hub>>>, OnceLock<Arc<Visitors>>);

struct Hub {
    /// The latest record of each changed user, so it never holds more than the space has. Commits touch only this.
    inbox: Mutex<HashMap<UserId, Arc<Record>>>,
    news: Notify,
    loaded: OnceCell<()>,
    board: Mutex<Board>,
}

/// Frames go down its line until it is dropped.
pub struct Watch {
    hub: Arc<Hub>,
    ticket: Ticket,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.hub.board.lock().remove(self.ticket);
    }
}

impl Hubs {
    pub fn count_visitors_with(&self, visitors: Arc<Visitors>) {
        _ = self.1.set(visitors);
    }

    pub fn note(&self, key: &Key, record: &Arc<Record>) {
        if let Some(hub) = self.0.read().get(&key.space) {
            hub.note(key.user.clone(), record.clone());
        }
    }

    pub fn spaces(&self) -> Vec<SpaceId> {
        self.0.read().keys().cloned().collect()
    }

    pub fn note_space(&self, space: &Arc<Space>) {
        if let Some(hub) = self.0.read().get(&space.id) {
            hub.board().note_space(space.clone());
            hub.news.notify_one();
        }
    }
}

impl Engine {
    /// Reads every watched roster again. Watchers get what differs as a diff.
    ///
    /// A user whom the store lacks has not left unless history says so: their node may be about to restore them.
    pub(in crate::actors) async fn resynchronise_watches(&self) -> Result<(), Failure> {
        let hubs: Vec<_> = self.hubs.0.read().iter().map(|(space, hub)| (space.clone(), hub.clone())).collect();
        for (space, hub) in hubs {
            let roster: HashMap<_, _> = self.store.roster(&space).await?.into_iter().collect();
            let missing: Vec<_> = hub.board().online().filter(|user| !roster.contains_key(*user)).cloned().collect();
            let filed = self.records(&space, &missing).await?;
            roster.into_iter().chain(filed).for_each(|(user, record)| hub.note(user, record));
        }
        Ok(())
    }
    pub async fn watch(self: &Arc<Self>, space: &Arc<Space>, audience: Audience, line: Line) -> Result<Watch, Failure> {
        let hub = self.hubs.0.write().entry(space.id.clone()).or_insert_with(|| Hub::start(self, space)).clone();
        // The hub hears of changes before it reads the roster, and versions sort out the overlap.
        let load = || async {
            self.store.roster(&space.id).await?.into_iter().for_each(|(user, record)| hub.note(user, record));
            Ok::<_, Failure>(())
        };
        hub.loaded.get_or_try_init(load).await?;
        if audience.counts {
            hub.count_visitors(self).await;
        }
        let named = match &audience.scope {
            Scope::Users(users) => self.records(&space.id, &Vec::from_iter(users.iter().cloned())).await?,
            _ => Vec::new(),
        };
        let ticket = hub.board().add(audience, line, named, self.clock.now());
        hub.news.notify_one();
        Ok(Watch { hub, ticket })
    }
}

impl Hub {
    fn start(engine: &Arc<Engine>, space: &Arc<Space>) -> Arc<Self> {
        let board = Mutex::new(Board::new(space.clone(), engine.timings.recent_window));
        let hub = Arc::new(Self { inbox: Mutex::default(), news: Notify::new(), loaded: OnceCell::new(), board });
        tokio::spawn(hub.clone().run(engine.clone(), space.id.clone()));
        hub
    }

    fn note(&self, user: UserId, record: Arc<Record>) {
        let mut inbox = self.inbox.lock();
        if inbox.get(&user).is_none_or(|held| held.version < record.version) {
            inbox.insert(user, record);
        }
        drop(inbox);
        self.news.notify_one();
    }

    /// The board, with every change so far taken in.
    fn board(&self) -> MutexGuard<'_, Board> {
        let mut board = self.board.lock();
        let changes = std::mem::take(&mut *self.inbox.lock());
        changes.into_iter().for_each(|(user, record)| board.note(user, record));
        board
    }

    async fn count_visitors(&self, engine: &Engine) {
        let space = self.board.lock().space();
        if let Some(visitors) = engine.hubs.1.get()
            && let Ok(online) = visitors.online(&space).await
        {
            self.board.lock().note_visitors(online);
        }
    }

    /// Visitors are counted apart, so that reading a crowd holds up no diff.
    async fn run(self: Arc<Self>, engine: Arc<Engine>, space: SpaceId) {
        let counting = async {
            loop {
                sleep(AGE_EVERY / 2).await;
                if self.board.lock().is_counting() {
                    self.count_visitors(&engine).await;
                }
            }
        };
        tokio::select! {
            () = self.tell(&engine, space) => {}
            () = counting => {}
        }
    }

    async fn tell(self: &Arc<Self>, engine: &Engine, space: SpaceId) {
        let mut aged = Instant::now();
        loop {
            let counting = self.board().flush(engine.clock.now());
            sleep(MERGE).await;
            if !counting {
                _ = timeout(AGE_EVERY, self.news.notified()).await;
            }
            if aged.elapsed() >= AGE_EVERY {
                aged = Instant::now();
                self.board().age(engine.clock.now());
                let mut hubs = engine.hubs.0.write();
                // Only the map and this task are left, and the lock keeps any new watcher out.
                if Arc::strong_count(self) == 2 {
                    hubs.remove(&space);
                    return;
                }
            }
        }
    }
}
