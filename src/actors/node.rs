//! One running server: what its sockets and routes share.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use actix::Recipient;
use parking_lot::Mutex;
use slab::Slab;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::{
    census::RosterCache,
    engine::{Engine, Failure},
    membership::Membership,
    pools::WorkPools,
    user::{Order, Task},
    visitors::Visitors,
};
use crate::{
    auth::{self, Caller, Verifier},
    clock::Clock,
    directory::{Key, Profile, Space, SpaceId, StatusId, Text, UserId},
    history::{self, ClickHouse, History, SpaceCache},
    live::Signal,
    presence::{Choice, Input},
    settings::Settings,
};

const HOUSEKEEPING_EVERY: Duration = Duration::from_secs(2);

pub struct Node {
    pub settings: Settings,
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub spaces: Arc<SpaceCache>,
    pub census: RosterCache,
    /// `None` on a single node.
    pub membership: Option<Arc<Membership>>,
    pub visitors: Arc<Visitors>,
    pub pools: WorkPools,
    /// Cancelled when the node begins to stop.
    pub stopping: CancellationToken,
    verifier: Verifier,
    /// Tells the sentry that some alert may have changed.
    pub(super) alerts_changed: Notify,
    /// The sentry has since counted for every alert.
    pub(super) alerts_counted: Notify,
    connections: Arc<Semaphore>,
    /// Every socket, observers too, and whose it is once a token has said.
    pub(super) sockets: Mutex<Slab<(Recipient<Order>, Option<Key>)>>,
}

/// A caller whose credential is good, with what their token claims and the space that they act in.
pub struct Admitted {
    pub caller: Caller,
    pub claims: Profile,
    pub space: Arc<Space>,
}

impl Node {
    pub fn new(
        settings: Settings,
        engine: Arc<Engine>,
        history: Arc<History>,
        membership: Option<Arc<Membership>>,
        visitors: Arc<Visitors>,
    ) -> anyhow::Result<Arc<Self>> {
        engine.hubs.count_visitors_with(visitors.clone());
        let stopping = CancellationToken::new();
        Ok(Arc::new(Self {
            verifier: Verifier::new(&settings.auth)?,
            connections: Arc::new(Semaphore::new(settings.limits.connections.get() as usize)),
            spaces: Arc::new(SpaceCache::new(history.clone())),
            clickhouse: settings.clickhouse.open(&engine.metrics)?,
            census: RosterCache::default(),
            pools: WorkPools::new(&stopping),
            stopping,
            sockets: Mutex::default(),
            alerts_changed: Notify::new(),
            alerts_counted: Notify::new(),
            settings,
            engine,
            history,
            membership,
            visitors,
        }))
    }

    /// `space` is where the API key acts; a token names its own, and creates it.
    pub async fn admit(&self, credential: &str, space: Option<&SpaceId>) -> Result<Admitted, auth::Error> {
        let (caller, claims) = self.verifier.verify(credential, space).await?;
        let space = if caller.is_api_key() {
            self.spaces.get(&caller.space).await
        } else {
            self.spaces.open(&caller.space).await
        };
        caller.check_against(&space)?;
        Ok(Admitted { caller, claims, space })
    }

    /// Checks again, without waiting, that a caller has not been barred.
    pub fn recheck(&self, caller: &Caller) -> Result<(), auth::Error> {
        self.spaces.peek(&caller.space).map_or(Ok(()), |space| caller.check_against(&space))
    }

    /// A place among `limits.connections`, held for as long as a socket or stream is open.
    pub fn connection(&self) -> Option<OwnedSemaphorePermit> {
        self.connections.clone().try_acquire_owned().inspect_err(|_| self.engine.metrics.dropped("connections")).ok()
    }

    pub fn connections(&self) -> usize {
        self.settings.limits.connections.get() as usize - self.connections.available_permits()
    }

    /// The input that sets a status, or what is wrong with the request.
    pub async fn status_input(
        &self,
        space: &SpaceId,
        request: StatusRequest,
        by: Option<UserId>,
    ) -> Result<Input, String> {
        let lasts = request.expires_in_seconds.map(|seconds| {
            let lasts = Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|lasts| !lasts.is_zero() && seconds <= 366.0 * 86_400.0);
            lasts.ok_or("`expires_in_seconds` must be above zero and at most a year")
        });
        let mut known = self.spaces.get(space).await;
        if known.status(&request.status).is_none() && self.history.is_reachable() {
            // Another node may have added it a moment ago.
            known = self.spaces.reload(space).await;
        }
        let unknown = || format!("this space has no status {:?}; GET /v1/statuses lists them", &*request.status);
        let choice = Choice::new(
            known.status(&request.status).ok_or_else(unknown)?,
            request.text.filter(|text| !text.is_empty()),
        );
        Ok(Input::SetStatus { choice, lasts: lasts.transpose()?, by })
    }

    /// Acts on a signal here, and has every other node do so. A change to a space then shows on all of them.
    pub async fn signal(&self, signal: Signal) -> Result<(), Failure> {
        self.heed(&signal).await;
        self.engine.store.broadcast(&signal).await?;
        if let (Signal::Space(_), Some(membership)) = (signal, &self.membership) {
            membership.call_others().await;
        }
        Ok(())
    }

    /// What keeps either engine from being ready in its cluster, if anything.
    pub fn cluster_fault(&self) -> Option<&'static str> {
        self.membership.iter().chain(&self.visitors.membership).find_map(|membership| membership.fault())
    }

    /// Keeps this node's place in its cluster, if it has one.
    pub async fn keep_watch(self: Arc<Self>) {
        let Some(membership) = &self.membership else { return };
        let heed = async |signal| match signal {
            Some(signal) => self.heed(&signal).await,
            None => {
                self.spaces.expire();
                self.alerts_changed.notify_one();
                let mut in_use = BTreeSet::from_iter(self.engine.hubs.spaces());
                in_use.extend(
                    self.sockets.lock().iter().filter_map(|(_, (_, owner))| Some(owner.as_ref()?.space.clone())),
                );
                for id in in_use {
                    self.heed(&Signal::Space(id)).await;
                }
            }
        };
        membership.run(heed).await;
    }

    async fn heed(&self, signal: &Signal) {
        match signal {
            Signal::Space(id) => {
                self.alerts_changed.notify_one();
                let space = self.spaces.reload(id).await;
                self.engine.hubs.note_space(&space);
                let barred = |key: &Key| key.space == *id && space.barred.contains_key(&key.user);
                self.order(|owner| owner.is_some_and(barred).then_some(Order::Recheck));
            }
            Signal::Notice(notice) => {
                let space = self.spaces.get(&notice.space).await;
                for key in self.engine.registry.keys(|key| key.space == notice.space) {
                    self.engine.tell(&key, Task::Notify(notice.clone(), space.clone()));
                }
            }
            // The watchman keeps these to itself.
            Signal::Call(_) | Signal::Answer(_) => {}
        }
    }

    /// Waits until what has been committed so far is in the database, so that a write over REST comes after it.
    pub async fn flush(&self) -> history::Result<()> {
        self.engine.flush().await
    }

    /// For a change to presence, which has taken effect whether or not history can show it yet.
    pub async fn flush_if_reachable(&self) {
        if self.history.is_reachable() && !self.pools.writes.is_busy() {
            _ = tokio::time::timeout(Duration::from_secs(1), self.flush()).await;
        }
    }

    /// Closes every socket with 1012, and ends every event stream.
    pub fn begin_stopping(&self) {
        self.stopping.cancel();
        self.order(|_| Some(Order::Restart));
    }

    fn order(&self, order_for: impl Fn(Option<&Key>) -> Option<Order>) {
        for (_, (socket, owner)) in self.sockets.lock().iter() {
            order_for(owner.as_ref()).into_iter().for_each(|order| socket.do_send(order));
        }
    }

    pub async fn keep_house(self: Arc<Self>) {
        loop {
            tokio::time::sleep(HOUSEKEEPING_EVERY).await;
            self.engine.clock.follow(Clock::wall(), self.connections() == 0 && self.engine.store.is_vacant());
            self.census.drop_stale();
        }
    }
}

/// The body of a `status` frame, and of the route that sets a status.
#[derive(Debug, serde::Deserialize, utoipa::ToSchema)]
pub struct StatusRequest {
    pub status: StatusId,
    pub text: Option<Text>,
    /// After this time, online or not, the last untimed status returns.
    pub expires_in_seconds: Option<f64>,
}
