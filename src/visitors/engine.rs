//! Turns what a site's pages report into tasks for the visitors' engine. A view is an HTTP session, and a visit a period.

use std::{
    net::IpAddr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::hmac;

use super::{
    crawlers::is_crawler,
    nonces::{EarlyLeaves, Nonce},
    quota::Quota,
    throttle::Throttle,
};
use crate::{
    actors::{
        user::{Answer, Backup, Engine, Failure, Task},
        watch::VisitorCount,
    },
    directory::{Key, Space, SpaceId, Text},
    history::Sites,
    presence::{Attach, Attached, End, EndReason, Input, Refusal, SessionId, Viewed},
    settings::{self, Addresses, Settings},
    shares::{Shares, Sizes},
};

/// 96 bits: no two addresses share a hash in practice.
const HASH_BYTES: usize = 12;
/// Requests wait only while the live store is away. These are some 40 MB.
const WAITING: usize = 10_000;
const STREAMS_PER_ADDRESS: usize = 1000;

pub struct Visitors {
    pub engine: Arc<Engine>,
    pub sites: Arc<Sites>,

    pub views: Throttle,
    pub beats: Throttle,
    pub quota: Quota,
    /// Here an address stands for the user.
    pub streams: Arc<Shares>,
    pub early_leaves: EarlyLeaves,
    /// False until the last run's visits are restored, and again once the node has begun to stop.
    serving: AtomicBool,
    settings: settings::Visitors,
    address_key: hmac::Key,
}

impl Visitors {
    pub fn new(settings: &Settings, engine: Arc<Engine>, sites: Arc<Sites>) -> Arc<Self> {
        // Derived, so that no hash can pass for a token's signature. Like that secret, it is not in the database.
        let secret = settings.auth.token_secret.first().map_or("", |secret| secret.reveal());
        let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), b"visitor addresses");
        let (settings, address_key) = (settings.visitors.clone(), hmac::Key::new(hmac::HMAC_SHA256, derived.as_ref()));
        let (node, user) = (settings.streams as usize, STREAMS_PER_ADDRESS);
        Arc::new(Self {
            views: Throttle::new(settings.views_per_minute),
            beats: Throttle::new(settings.beats_per_minute),
            quota: Quota::new(&settings, address_key.clone()),
            streams: Shares::new(Sizes { user, api_key: user, space: node - node / 10, node }),
            early_leaves: EarlyLeaves::default(),
            serving: AtomicBool::new(false),
            address_key,
            settings,
            engine,
            sites,
        })
    }

    pub fn set_serving(&self, serving: bool) {
        self.serving.store(serving, Relaxed);
    }

    pub fn is_serving(&self) -> bool {
        self.serving.load(Relaxed)
    }

    /// Brings the daily limits up to date with what all nodes have stored.
    pub async fn share_usage(&self) {
        if let Err(error) = self.quota.share(&self.sites, self.engine.clock.now()).await {
            tracing::debug!("visitors' daily limits count only this node for now: {error}");
        }
    }

    pub fn is_bot(&self, user_agent: Option<&Text>) -> bool {
        self.settings.filter_bots && user_agent.is_some_and(|agent| is_crawler(agent))
    }

    /// What is kept of an address. Its hashes in two spaces have nothing in common.
    pub fn address(&self, space: &SpaceId, ip: IpAddr) -> Option<Text> {
        let kept = match self.settings.addresses {
            Addresses::None => return None,
            Addresses::Plain => ip.to_string(),
            Addresses::Hashed => {
                let hash = hmac::sign(&self.address_key, format!("{ip} {space}").as_bytes());
                BASE64_URL_SAFE_NO_PAD.encode(&hash.as_ref()[..HASH_BYTES])
            }
        };
        Some(kept.as_str().into())
    }

    /// One who is here already takes no more room.
    pub async fn has_room_for(&self, key: &Key) -> Result<bool, Failure> {
        let store = &self.engine.store;
        Ok(store.records() < self.settings.capacity.into() || store.load(key).await?.is_some())
    }

    /// Anyone can make up visitors, so the bound on each one's mailbox bounds nothing.
    async fn ask(&self, key: &Key, task: Task) -> Answer {
        if !self.is_serving() {
            return Err(Failure::Backlog);
        }
        if self.engine.unfinished_tasks() >= WAITING {
            self.engine.metrics.dropped("visitors_waiting");
            return Err(Failure::Crowded);
        }
        self.engine.ask(key, task).await
    }

    /// A visitor whose id has just been made is `new`, and history need not be asked about them.
    pub async fn open(&self, key: &Key, view: SessionId, viewed: Viewed, new: bool) -> Result<(), Failure> {
        let attach = Input::Attach(Box::new(Attach::view(view, viewed)));
        let task =
            if new { Task::Restore(attach, Some(Backup::FromHistory(Box::default()))) } else { Task::Apply(attach) };
        self.ask(key, task).await.map(drop)
    }

    /// How many spans the beat started, or `None` if the view has ended.
    pub async fn beat(&self, key: &Key, view: SessionId, idle: Option<Duration>) -> Result<Option<usize>, Failure> {
        match self.ask(key, Task::Apply(Input::Beat { connection: Attached::view(view).connection, idle })).await {
            Err(Failure::Refused(Refusal::Detached)) => Ok(None),
            answer => answer.map(|applied| Some(applied.new_spans)),
        }
    }

    pub async fn leave(&self, key: &Key, view: SessionId) -> Result<(), Failure> {
        let end = End { at: self.engine.clock.heard_at(), reason: EndReason::Closed };
        self.ask(key, Task::Apply(Input::Drop { connection: Attached::view(view).connection, end })).await.map(drop)
    }

    /// Ends the view that was opened with this nonce. One that is still being opened finds the nonce in `early_leaves`.
    pub async fn leave_early(&self, key: &Key, nonce: Nonce) -> Result<(), Failure> {
        self.early_leaves.note(nonce);
        for view in self.opened_with(key, nonce).await? {
            self.leave(key, view).await?;
        }
        Ok(())
    }

    /// For a page that asks again because it got no answer: keeps the view that it has opened already, if there is one.
    pub async fn keep_opened(&self, key: &Key, nonce: Nonce) -> Result<Option<SessionId>, Failure> {
        let Some(view) = self.opened_with(key, nonce).await?.pop() else { return Ok(None) };
        Ok(self.beat(key, view, None).await?.and(Some(view)))
    }

    async fn opened_with(&self, key: &Key, nonce: Nonce) -> Result<Vec<SessionId>, Failure> {
        let stored = self.engine.store.load(key).await?;
        Ok(stored.iter().flat_map(|stored| stored.record.view_ids()).filter(|view| nonce.opened(*view)).collect())
    }

    /// Gives an open view another URL, title and page name.
    pub async fn revise(&self, key: &Key, view: SessionId, viewed: Viewed) -> Result<(), Failure> {
        let input = Input::Revise { connection: Attached::view(view).connection, viewed: Box::new(viewed) };
        self.ask(key, Task::Apply(input)).await.map(drop)
    }

    /// It may lack other nodes' changes of the last moment. A space that takes no visitors costs no reading.
    pub async fn online(&self, space: &Space) -> Result<usize, Failure> {
        if !space.site.enabled {
            return Ok(0);
        }
        Ok(self.engine.rosters.as_heard(&space.id).await?.ask(|roster| roster.online().len()))
    }

    pub async fn online_now(&self, space: &Space) -> Result<usize, Failure> {
        if !space.site.enabled {
            return Ok(0);
        }
        if !self.is_serving() {
            return Err(Failure::Backlog);
        }
        Ok(self.engine.rosters.current(&space.id).await?.ask(|roster| roster.online().len()))
    }
}

/// The users' engine starts first, and so is given a cell that the visitors are put in later.
#[async_trait::async_trait]
impl VisitorCount for OnceLock<Arc<Visitors>> {
    async fn count(&self, space: &Space) -> Option<usize> {
        self.get()?.online(space).await.ok()
    }
}
