//! A node's part in a cluster: it renews its lease, follows what other nodes do, and recovers after a fault.
//!
//! A *disturbance* is anything after which the store may lack data: a failed command, a lost key, a lapsed lease.
//! Recovery always has the same steps:
//!
//! 1. While reaping is paused on all nodes, each restores what it knows best: its own changes and sockets.
//! 2. Records that the store still lacks are restored from history.
//! 3. The sessions of nodes without a lease are dropped.
//! 4. Records that disagree with history are found and repaired.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, broadcast, mpsc},
    time::{sleep, timeout},
};

use super::{reconcile, schedule::Schedule, unsaved::note_unsaved};
use crate::{
    actors::{
        reaper::{self, ClusterRestart},
        user::{Engine, Failure, Task, wake_time},
    },
    directory::Key,
    live::{self, Cluster, ClusterEvent, Members, Signal},
    presence::{Input, NodeId, NodesLost},
    time::Time,
};

/// Also how soon a node notices an emptied store, and how exact a lost node's last sign of life is.
const LONGEST_BETWEEN_RENEWALS: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// With this many events waiting, the streams are not read. If that lasts, entries are missed and a gap is reported.
const EVENTS_WAITING: usize = 4096;
const ANSWERS_WAITING: usize = 1024;
/// Only a node that has crashed or stalled takes longer.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

pub struct Membership {
    engine: Arc<Engine>,
    cluster: Arc<dyn Cluster>,
    lease: Duration,
    state: Mutex<State>,
    renewed: Notify,
    reconciled: Notify,
    /// The numbers of the calls that other nodes answer.
    answers: broadcast::Sender<u64>,
}

#[derive(Default)]
struct State {
    members: Members,
    /// When the renewal that gave `members` began.
    renewed_at: Time,
    away: bool,
    /// How many disturbances there have been.
    disturbances: u64,
    /// What `disturbances` was when this node last restored its users, and when it last reconciled with history.
    restored: u64,
    reconciled: u64,
    /// When the store last failed or may have lost data, and when the last finished comparison with history began.
    troubled_at: Time,
    compared_at: Time,
    missed_events: bool,
    claimed: BTreeSet<NodeId>,
    reconciling: Schedule,
    /// Set if this node found no other, until it has restored the sessions: when that was, and who had a lease.
    restart: Option<(Time, BTreeMap<NodeId, Time>)>,
}

impl Membership {
    /// Joins the cluster. [`Self::restore`] must follow before the node takes any input.
    pub async fn join(engine: Arc<Engine>, cluster: Arc<dyn Cluster>, lease: Duration) -> anyhow::Result<Arc<Self>> {
        let mut members = cluster.join(engine.clock.now()).await?;
        let mut signs_of_life = members.lost.clone();
        let mut others = members.live.clone();
        others.remove(&cluster.node());
        // A crash leaves its lease behind, so another node is there only if it is seen to renew.
        let (asked_at, interval) = (engine.clock.now(), between_renewals(lease));
        while members.back_at.is_none()
            && others.iter().all(|(node, at)| members.live.get(node).is_none_or(|latest| latest == at))
        {
            let waited = engine.clock.now().since(asked_at);
            if waited >= interval * 3 {
                signs_of_life.append(&mut others);
                members.back_at = Some(engine.clock.now());
            } else {
                sleep(interval / 5).await;
                members = cluster.renew(engine.clock.now(), waited > interval * 2).await?;
            }
        }
        let now = engine.clock.now();
        let restart = members.back_at.map(|back_at| (back_at, signs_of_life));
        // Other nodes are restoring what the store has lost, so it cannot be trusted yet.
        let is_recovering = members.held && restart.is_none();
        if is_recovering {
            engine.outage.note_outage(now, true);
        }
        let reconciling = Schedule::needed_after(if is_recovering { now } else { now + lease });
        let state = State { members, renewed_at: now, reconciling, restart, ..State::default() };
        let answers = broadcast::Sender::new(ANSWERS_WAITING);
        let (renewed, reconciled) = Default::default();
        Ok(Arc::new(Self { engine, cluster, lease, state: Mutex::new(state), renewed, reconciled, answers }))
    }

    /// If no other node was there, the service was down, so its sessions are restored as after a restart.
    pub async fn restore(&self, earlier: NodesLost) -> anyhow::Result<()> {
        // The store may have lost data before this node joined, so it knows no more than history until it has compared.
        self.engine.persistence.note_watched(earlier.watched_until);
        let Some((back_at, lost)) = self.state.lock().restart.clone() else { return Ok(()) };
        let live = self.cluster.scan().await?.into_iter().map(|(key, _)| key).collect();
        reaper::restore(&self.engine, earlier, Some(ClusterRestart { back_at, lost, live })).await?;
        self.state.lock().restart = None;
        Ok(())
    }

    /// `on_signal` is given each signal from another node, and `None` when some may have been missed.
    pub async fn run(&self, on_signal: impl AsyncFn(Option<Signal>)) {
        let (sender, mut events) = mpsc::channel(EVENTS_WAITING);
        let (signal_sender, mut signals) = mpsc::channel(EVENTS_WAITING);
        let hearing = async {
            while let Some(item) = events.recv().await {
                self.on_event(item, &signal_sender).await;
            }
        };
        // A loop of its own, because acting on a signal may wait for the database, and changes must not.
        let signalling = async {
            while let Some(signal) = signals.recv().await {
                match signal {
                    Some(Signal::Call(number)) => _ = self.cluster.broadcast(&Signal::Answer(number)).await,
                    signal => on_signal(signal).await,
                }
            }
        };
        let recovering = async {
            loop {
                self.renewed.notified().await;
                if let Err(error) = self.recover(&signal_sender).await {
                    tracing::debug!("recovery has to wait: {error:#}");
                }
            }
        };
        // A loop of its own, because it waits for history's queue, and recovery must not.
        let comparing = async {
            loop {
                self.reconciled.notified().await;
                let began = self.engine.clock.now();
                while let Err(error) = reconcile::compare(&self.engine, &*self.cluster).await {
                    tracing::debug!("comparing has to wait: {error:#}");
                    sleep(LONGEST_BETWEEN_RENEWALS).await;
                }
                self.state.lock().compared_at = began;
            }
        };
        let (listening, noting) = (self.cluster.listen(sender), note_unsaved(&self.engine));
        tokio::join!(self.keep_lease(), listening, noting, hearing, signalling, recovering, comparing);
    }

    /// Waits, though not for long, until the other nodes have acted on the signals that this one has sent.
    pub async fn wait_for_others(&self) {
        let (number, mut answers) = (rand::random(), self.answers.subscribe());
        let call = async {
            self.cluster.broadcast(&Signal::Call(number)).await.ok()?;
            // Not from the latest renewal, which lacks a node that has only just joined.
            let mut awaited = self.cluster.count_others().await.ok()?;
            while awaited > 0 {
                awaited -= usize::from(answers.recv().await.ok()? == number);
            }
            Some(())
        };
        _ = timeout(ANSWER_WITHIN, call).await;
    }

    /// What keeps this node from being ready, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let state = self.state.lock();
        if self.cluster.is_excluded() {
            Some("another node on this Redis has a different release, database or secrets; see the log")
        } else if state.away || self.engine.clock.now().since(state.renewed_at) > between_renewals(self.lease) * 4 {
            Some("Redis is unavailable")
        } else {
            (state.reconciled != state.disturbances || self.cluster.is_disturbed())
                .then_some("presence is being restored in Redis")
        }
    }

    /// For a clean stop, once the sockets have closed.
    pub async fn resign(&self) {
        _ = timeout(LONGEST_BETWEEN_RENEWALS, self.cluster.resign(self.engine.clock.now())).await;
    }

    async fn keep_lease(&self) {
        loop {
            let now = self.engine.clock.now();
            let restoring = self.state.lock().is_restoring();
            let renewed = self.cluster.renew(now, restoring).await;
            let pause = if renewed.is_ok() { between_renewals(self.lease) } else { RETRY_AFTER };
            self.note_renewal(renewed, now);
            sleep(pause).await;
        }
    }

    fn note_renewal(&self, renewed: live::Result<Members>, began: Time) {
        let mut state = self.state.lock();
        if renewed
            .as_ref()
            .map_or(true, |members| members.disturbed || state.away || members.held && !state.members.held)
        {
            self.engine.outage.note_outage(state.renewed_at, renewed.is_ok());
            self.engine.rosters.clear();
            state.troubled_at = self.engine.clock.now();
        } else if state.compared_at > state.troubled_at && self.engine.outage.is_restored() {
            self.engine.persistence.note_watched(began);
        }
        match renewed {
            Ok(members) => {
                if members.disturbed {
                    tracing::info!("restoring this node's users in Redis");
                    state.disturbances += 1;
                }
                if members.held {
                    state.reconciling = Schedule::needed_after(self.engine.clock.now());
                }
                if members.lost.keys().any(|node| !state.members.lost.contains_key(node)) {
                    // The store may have lost that node's last changes, and nobody else would notice.
                    self.engine.rosters.clear();
                }
                state.claimed.extend(&members.claimed);
                (state.members, state.renewed_at, state.away) = (members, began, false);
                self.renewed.notify_one();
            }
            Err(error) if !std::mem::replace(&mut state.away, true) => tracing::warn!("presence has to wait: {error}"),
            Err(_) => {}
        }
    }

    async fn on_event(&self, event: ClusterEvent, signals: &mpsc::Sender<Option<Signal>>) {
        match event {
            ClusterEvent::Changed(change) => {
                self.engine.announce(&change.key, &change.record);
                if self.engine.has_actor(&change.key) {
                    self.engine.tell(&change.key, Task::Amend(Input::Tick));
                }
            }
            ClusterEvent::Metas(change) => self.engine.hubs.note_metas(&change),
            ClusterEvent::Message(message) => self.engine.deliver(message),
            ClusterEvent::Mark(handled) => _ = handled.send(()),
            ClusterEvent::Signal(Signal::Answer(number)) => _ = self.answers.send(number),
            ClusterEvent::Signal(signal) => _ = signals.send(Some(signal)).await,
            ClusterEvent::Gap => {
                self.engine.rosters.clear();
                self.state.lock().missed_events = true;
            }
            ClusterEvent::Unreadable => {
                self.engine.rosters.clear();
                let mut state = self.state.lock();
                state.missed_events = true;
                state.reconciling = Schedule::needed_after(self.engine.clock.now());
            }
        }
    }

    /// Does the steps of recovery that are due. A step that fails is tried again after the next renewal.
    async fn recover(&self, signals: &mpsc::Sender<Option<Signal>>) -> anyhow::Result<()> {
        let (disturbances, restoring) = {
            let state = self.state.lock();
            anyhow::ensure!(state.restart.is_none(), "the sessions from before the restart come first");
            (state.disturbances, state.is_restoring())
        };
        let lost = self.cluster.requeue_lost(restoring).await?;
        if !restoring && !lost.is_empty() {
            // The store lost data with no other sign.
            self.state.lock().disturbances += 1;
        }
        reconcile::restore_lost(&self.engine, lost).await?;
        if restoring {
            self.refresh_actors(|| Task::Restore(Input::Tick, None)).await?;
            let mut state = self.state.lock();
            (state.restored, state.missed_events) = (disturbances, true);
        }

        let engine = &*self.engine;
        self.cluster.restore_deadlines(&|record| wake_time(engine, record)).await?;

        if std::mem::take(&mut self.state.lock().missed_events) {
            _ = signals.send(None).await;
            let refreshed = self.refresh_actors(|| Task::Amend(Input::Tick)).await;
            let caught_up = refreshed.and(self.engine.hubs.resynchronise().await.map_err(Failure::from));
            self.state.lock().missed_events |= caught_up.is_err();
        }

        let (settled, claimed, schedule) = {
            let state = &mut *self.state.lock();
            if state.reconciled == state.disturbances {
                let live = Vec::from_iter(state.members.live.keys().copied());
                state.reconciling.skip_others_turn(self.cluster.node(), &live, self.engine.clock.now());
            }
            (!state.members.held && !state.is_restoring(), !state.claimed.is_empty(), state.reconciling)
        };
        let reconciling = schedule.after < self.engine.persistence.written_until();
        if settled && reconciling {
            reconcile::restore_from_history(&self.engine, &*self.cluster).await?;
        }
        if settled && (claimed || reconciling) {
            self.drop_lost_sockets().await?;
        }
        let mut state = self.state.lock();
        if settled && reconciling && state.reconciling == schedule {
            state.reconciling.note_done(self.engine.clock.now());
            state.reconciled = disturbances;
            self.engine.outage.note_reconciled();
            self.reconciled.notify_one();
        }
        Ok(())
    }

    async fn refresh_actors(&self, task: impl Fn() -> Task) -> Result<(), Failure> {
        self.engine.each(self.engine.users_with_actors(|_| true).into_iter().map(|key| (key, task()))).await
    }

    /// Drops the sockets that records place on nodes without a lease, or on this node though it does not have them.
    async fn drop_lost_sockets(&self) -> anyhow::Result<()> {
        let engine = &self.engine;
        let claimed = self.state.lock().claimed.clone();
        let mut users = BTreeMap::<NodeId, BTreeSet<Key>>::new();
        for (key, record) in self.cluster.scan().await? {
            record.nodes().for_each(|node| _ = users.entry(node).or_default().insert(key.clone()));
        }
        // A node may have joined during the scan, so if any is unknown, wait for a renewal that began after it.
        let scanned_at = engine.clock.now();
        let known = |members: &Members| {
            users.keys().all(|node| members.live.contains_key(node) || members.lost.contains_key(node))
        };
        let all_known = known(&self.state.lock().members);
        while !all_known && self.state.lock().renewed_at <= scanned_at {
            self.renewed.notified().await;
        }
        let mut lost = match timeout(LONGEST_BETWEEN_RENEWALS, reaper::earlier_nodes(engine)).await {
            Ok(Ok(lost)) => lost,
            _ if all_known => NodesLost::default(),
            _ => anyhow::bail!("only history knows when a lost node was last alive"),
        };
        let members = self.state.lock().members.clone();
        anyhow::ensure!(!members.held, "another node is restoring its users");
        reaper::keep_later(&mut lost.signs_of_life, members.lost);
        let is_lost = |node: &&NodeId| **node != engine.store.node() && !members.live.contains_key(node);
        let alive_at = |node: &NodeId| (*node, lost.signs_of_life.get(node).copied().unwrap_or_default());
        lost.signs_of_life = users.keys().filter(is_lost).map(alive_at).collect();
        let lost = Arc::new(lost);

        let mut tasks = Vec::new();
        for (node, keys) in users {
            if node == engine.store.node() {
                let orphans = keys.into_iter().filter(|key| !engine.has_actor(key));
                tasks.extend(orphans.map(|key| (key, Task::Restore(Input::Tick, None))));
            } else if lost.signs_of_life.contains_key(&node) {
                tracing::info!(%node, users = keys.len(), "a node is lost");
                tasks.extend(keys.into_iter().map(|key| (key, Task::Amend(Input::NodesLost(lost.clone())))));
            }
        }
        engine.each(tasks).await?;
        for node in claimed {
            self.cluster.remove_lease(node).await?;
            self.state.lock().claimed.remove(&node);
        }
        Ok(())
    }
}

impl State {
    fn is_restoring(&self) -> bool {
        self.restored != self.disturbances
    }
}

fn between_renewals(lease: Duration) -> Duration {
    (lease / 4).min(LONGEST_BETWEEN_RENEWALS)
}
