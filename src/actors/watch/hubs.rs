//! Finds the hub of each space, and starts it for the first watcher. A hub stops when its last watch is dropped.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use actix::Addr;
use parking_lot::RwLock;
use tokio::{sync::OnceCell, time::timeout};

use super::{
    actor::{Changed, HubActor, Resynchronise, SpaceChanged, Subscribe, Unsubscribe},
    audience::Audience,
    inbox::{Inbox, InboxFull},
    outbox::WatchSender,
    sources::HubParts,
};
use crate::{
    directory::{Key, Space, SpaceId, UserId},
    live::{Away, Result},
    presence::{MetaChange, Record, RoomMessage, Scope},
};

/// A hub is slow to answer only while it is being rebuilt and the live store is away.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Hubs {
    parts: Arc<HubParts>,
    hubs: RwLock<HashMap<SpaceId, Weak<Hub>>>,
    next_watch: AtomicU64,
}

struct Hub {
    actor: Addr<HubActor>,
    inbox: Arc<Inbox>,
    /// Set once the hub has been given everyone in its space.
    has_everyone: OnceCell<()>,
}

impl Hub {
    fn note(&self, user: UserId, record: Arc<Record>) {
        if self.inbox.put(user, record) {
            self.actor.do_send(Changed);
        }
    }
}

/// Its watcher gets frames until it is dropped.
pub struct Watch {
    hub: Arc<Hub>,
    id: u64,
    sender: WatchSender,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.sender.end();
        self.hub.actor.do_send(Unsubscribe(self.id));
    }
}

impl Hubs {
    pub fn new(parts: HubParts) -> Self {
        Self { parts: Arc::new(parts), hubs: RwLock::default(), next_watch: AtomicU64::default() }
    }

    /// Tells the space's hub, if it has one, of a new version of a record.
    pub fn note(&self, key: &Key, record: &Arc<Record>) {
        if let Some(hub) = self.find(&key.space) {
            hub.note(key.user.clone(), record.clone());
        }
    }

    pub fn note_metas(&self, change: &MetaChange) {
        if let Some(hub) = self.find(&change.key.space).filter(|hub| hub.inbox.put_edits(change)) {
            hub.actor.do_send(Changed);
        }
    }

    pub fn note_message(&self, message: RoomMessage) -> std::result::Result<(), InboxFull> {
        if let Some(hub) = self.find(&message.from.space)
            && hub.inbox.put_message(message)?
        {
            hub.actor.do_send(Changed);
        }
        Ok(())
    }

    pub fn note_space(&self, space: &Arc<Space>) {
        if let Some(hub) = self.find(&space.id) {
            hub.actor.do_send(SpaceChanged(space.clone()));
        }
    }

    /// The spaces that somebody on this node watches.
    pub fn spaces(&self) -> Vec<SpaceId> {
        self.hubs.read().iter().filter(|(_, hub)| hub.strong_count() > 0).map(|(space, _)| space.clone()).collect()
    }

    /// Returns once the snapshot is in the sender's outbox.
    pub async fn watch(&self, space: &Arc<Space>, audience: Audience, sender: &WatchSender) -> Result<Watch> {
        let hub = self.find_or_start(space);
        let load = || self.parts.load(space, &audience.scope, &hub.inbox);
        let mut named = Vec::new();
        match audience.scope {
            Scope::All if !hub.has_everyone.initialized() => {
                hub.has_everyone.get_or_try_init(async || load().await.map(drop)).await?;
            }
            Scope::All => drop(self.parts.reader.store.catch_up(&space.id).await?),
            _ => named = load().await?,
        }
        let visitors = if audience.counts { self.parts.count_visitors(space).await } else { None };

        let watch = Watch { hub, id: self.next_watch.fetch_add(1, Relaxed), sender: sender.renewed() };
        let subscribe = Subscribe { id: watch.id, audience, sender: watch.sender.clone(), visitors, named };
        answer(watch.hub.actor.send(subscribe)).await.map(|()| watch)
    }

    /// Reads every watched roster again, after changes may have been missed. Watchers get the difference as a diff.
    ///
    /// A user whom the store lacks has not left unless history says so: their node may be about to restore them.
    pub async fn resynchronise(&self) -> Result<()> {
        for space in self.spaces() {
            let Some(hub) = self.find(&space) else { continue };
            let roster: HashMap<_, _> = self.parts.reader.store.records_of(&space).await?.into_iter().collect();
            let mut missing = answer(hub.actor.send(Resynchronise)).await?;
            missing.retain(|user| !roster.contains_key(user));
            let stored = self.parts.reader.records(&space, &missing).await?;
            roster.into_iter().chain(stored).for_each(|(user, record)| hub.note(user, record));
        }
        Ok(())
    }

    fn find(&self, space: &SpaceId) -> Option<Arc<Hub>> {
        self.hubs.read().get(space)?.upgrade()
    }

    fn find_or_start(&self, space: &Arc<Space>) -> Arc<Hub> {
        let mut hubs = self.hubs.write();
        if let Some(hub) = hubs.get(&space.id).and_then(Weak::upgrade).filter(|hub| hub.actor.connected()) {
            return hub;
        }
        if hubs.len() == hubs.capacity() {
            hubs.retain(|_, hub| hub.strong_count() > 0);
        }
        let inbox = Arc::<Inbox>::default();
        let actor = HubActor::new(self.parts.clone(), space.clone(), inbox.clone());
        let hub = Arc::new(Hub { actor: actix::Supervisor::start(|_| actor), inbox, has_everyone: OnceCell::new() });
        hubs.insert(space.id.clone(), Arc::downgrade(&hub));
        hub
    }
}

async fn answer<T>(request: impl Future<Output = std::result::Result<T, actix::MailboxError>>) -> Result<T> {
    let answer = timeout(ANSWER_TIMEOUT, request).await;
    answer.ok().and_then(|answer| answer.ok()).ok_or_else(|| Away("the watch hub does not answer".into()))
}
