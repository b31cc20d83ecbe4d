//! A stand-in for Redis with one shard. It can be away, lose replies, be emptied, and fall back to a replica.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::{invariants::assert_work_is_free, settings::LEASE};
use crate::{
    clock::Clock,
    directory::{AssignmentId, Key, RoomId, SpaceId},
    ledger::{Entry, SignOfLife},
    live::{
        Away, Backlog, Batch, Claim, Cluster, ClusterEvent, Members, NoticeContent, Queue, Result, Signal, Store,
        Stored, Write, WriteId,
    },
    presence::{Change, MetaChange, MetaEdit, NodeId, NoticeId, Record, RoomMessage, RoomMetas, roster::Member},
    time::Time,
};

#[derive(Clone, Default)]
struct Data {
    records: BTreeMap<Key, (Stored, Time)>,
    /// By an id that is never used again.
    stream: BTreeMap<u64, Arc<Change>>,
    acknowledged: BTreeSet<u64>,
    claims: BTreeMap<AssignmentId, Claim>,
    turn: Option<(usize, Time)>,
    leases: BTreeMap<NodeId, Lease>,
    held_until: Time,
    back_at: Option<Time>,
}

#[derive(Clone)]
struct Lease {
    until: Time,
    claimed_until: Time,
    alive_at: Time,
}

pub struct Shared {
    pub away_until: Time,
    pub lose_replies_until: Time,
    /// Every durable change that a node was told is committed, with the time and that node's process.
    pub committed: Vec<(Time, usize, Arc<Change>)>,
    /// The changes that a node still had to keep safe when it crashed. If the store loses one, it is gone.
    pub unguarded: Vec<Arc<Change>>,
    data: Data,
    replica: Data,
    snapshot: Data,
    entries: u64,
    random: StdRng,
    processes: Vec<Process>,
}

/// What the real store keeps in a node's memory.
struct Process {
    node: NodeId,
    disturbed: bool,
    reaping: bool,
    cut_off_until: Time,
    kept: Vec<(u64, Arc<Change>)>,
    taken: (Vec<u64>, Time),
    alive: Option<Entry>,
    news: Option<mpsc::Sender<ClusterEvent>>,
}

impl Shared {
    pub fn new(seed: u64) -> Self {
        let (away_until, lose_replies_until, committed, unguarded, data, replica, snapshot, entries, processes) =
            Default::default();
        let random = StdRng::seed_from_u64(!seed);
        Self {
            away_until,
            lose_replies_until,
            committed,
            unguarded,
            data,
            replica,
            snapshot,
            entries,
            random,
            processes,
        }
    }

    pub fn replicate(&mut self) {
        self.replica = self.data.clone();
    }

    pub fn take_snapshot(&mut self) {
        self.snapshot = self.data.clone();
    }

    pub fn restore_snapshot(&mut self) {
        self.replica = self.snapshot.clone();
        self.fail_over();
    }

    pub fn flush(&mut self) {
        self.replica = Data::default();
        self.fail_over();
    }

    pub fn fail_over(&mut self) {
        self.data = self.replica.clone();
        self.processes.iter_mut().for_each(|process| process.disturbed = true);
    }

    pub fn crash(&mut self, process: usize) {
        self.unguarded.extend(self.processes[process].kept.drain(..).map(|(_, change)| change));
    }

    pub fn cut_off(&mut self, process: usize, until: Time) {
        self.processes[process].cut_off_until = until;
    }

    pub fn online(&self) -> BTreeMap<Key, Arc<Record>> {
        let records = self.data.records.iter().map(|(key, (stored, _))| (key.clone(), stored.record.clone()));
        records.filter(|(_, record)| record.is_online()).collect()
    }

    pub fn members(&self) -> Vec<Member> {
        self.data.records.iter().map(|(key, (stored, _))| (key.user.clone(), stored.record.clone())).collect()
    }

    fn append(&mut self, origin: usize, change: &Arc<Change>) {
        self.entries += 1;
        self.data.stream.insert(self.entries, change.clone());
        self.processes[origin].kept.extend(change.durable.then(|| (self.entries, change.clone())));
        for (_, other) in self.processes.iter_mut().enumerate().filter(|(number, _)| *number != origin) {
            other.disturbed |=
                other.news.as_ref().is_some_and(|news| news.try_send(ClusterEvent::Changed(change.clone())).is_err());
        }
    }
}

/// One process's way to the shared store.
pub struct Handle {
    pub process: usize,
    shared: Arc<Mutex<Shared>>,
    clock: Clock,
}

impl Handle {
    pub fn new(shared: &Arc<Mutex<Shared>>, now: Time) -> Self {
        let processes = &mut shared.lock().processes;
        let (disturbed, reaping, cut_off_until, kept, taken, alive, news) = Default::default();
        processes.push(Process {
            node: NodeId(Uuid::now_v7()),
            disturbed,
            reaping,
            cut_off_until,
            kept,
            taken,
            alive,
            news,
        });
        Self { process: processes.len() - 1, shared: shared.clone(), clock: Clock::starting_at(now) }
    }

    /// Runs a command atomically, between two delays in which other nodes act.
    async fn call<T>(&self, command: impl FnOnce(&mut Shared, Time) -> T) -> Result<T> {
        let delay = || tokio::time::sleep(Duration::from_millis(self.shared.lock().random.random_range(0..4)));
        delay().await;
        let answer = {
            let (shared, now) = (&mut *self.shared.lock(), self.clock.now());
            let reached = now >= shared.away_until.max(shared.processes[self.process].cut_off_until);
            let answer = reached.then(|| command(shared, now));
            let answer = answer.filter(|_| now >= shared.lose_replies_until || shared.random.random_ratio(4, 5));
            shared.processes[self.process].disturbed |= answer.is_none();
            answer
        };
        delay().await;
        answer.ok_or_else(|| Away("the store does not answer".into()))
    }

    fn own<T>(&self, work: impl FnOnce(&mut Process) -> T) -> T {
        work(&mut self.shared.lock().processes[self.process])
    }

    async fn call_roll(&self, alive_at: Time, restoring: bool, starting: bool) -> Result<Members> {
        let renew = |Shared { data, processes, .. }: &mut Shared, now| {
            let Process { node: before, disturbed, .. } = processes[self.process];
            let lapsed = !starting && data.leases.get(&before).is_none_or(|lease| lease.until <= now);
            let node = if lapsed { NodeId(Uuid::now_v7()) } else { before };
            data.leases.insert(node, Lease { until: now + LEASE, claimed_until: Time(0), alive_at });
            if restoring || disturbed || lapsed {
                data.held_until = now + LEASE / 2;
            }
            let mut roll =
                Members { disturbed: disturbed || lapsed, held: data.held_until > now, ..Members::default() };
            for (id, lease) in &mut data.leases {
                if lease.until > now {
                    roll.live.insert(*id, lease.alive_at);
                } else {
                    roll.lost.insert(*id, lease.alive_at);
                    if !roll.held && !starting && lease.claimed_until <= now {
                        lease.claimed_until = now + LEASE;
                        roll.claimed.push(*id);
                    }
                }
            }
            if starting && roll.live.len() == 1 {
                data.back_at = Some(alive_at);
            }
            roll.back_at = data.back_at.filter(|back_at| *back_at + LEASE > now);
            (node, roll)
        };

        let (node, mut roll) = self.call(renew).await?;
        roll.disturbed |= self.own(|process| std::mem::take(&mut process.disturbed));
        self.own(|process| (process.node, process.reaping) = (node, !roll.held));
        Ok(roll)
    }
}

#[async_trait]
impl Store for Handle {
    fn node(&self) -> NodeId {
        self.own(|process| process.node)
    }

    fn is_disturbed(&self) -> bool {
        self.own(|process| process.disturbed)
    }

    async fn load(&self, key: &Key) -> Result<Option<Stored>> {
        self.call(|shared, _| shared.data.records.get(key).map(|(stored, _)| stored.clone())).await
    }

    async fn commit(&self, write: &Write) -> Result<bool> {
        let Write { id, change, .. } = write;
        let commit = |shared: &mut Shared, _| {
            let last = shared.data.records.get(&change.key).map(|(stored, _)| stored.write);
            if last == write.replaces {
                assert_work_is_free(change, &shared.members());
                shared
                    .data
                    .records
                    .insert(change.key.clone(), (Stored { record: change.record.clone(), write: *id }, write.wake_at));
                if !write.quiet {
                    shared.append(self.process, change);
                }
            }
            last == write.replaces || last == Some(*id)
        };
        let committed = self.call(commit).await?;
        if committed && change.durable {
            self.shared.lock().committed.push((self.clock.now(), self.process, change.clone()));
        }
        Ok(committed)
    }

    async fn forget(&self, key: &Key, write: WriteId) -> Result<()> {
        self.call(|shared, _| shared.data.records.retain(|found, (stored, _)| found != key || stored.write != write))
            .await
    }

    async fn records_of(&self, space: &SpaceId) -> Result<Vec<Member>> {
        let all = self.scan().await?.into_iter();
        Ok(all.filter(|(key, _)| key.space == *space).map(|(key, record)| (key.user, record)).collect())
    }

    async fn catch_up(&self, _: &SpaceId) -> Result<bool> {
        let Some(news) = self.call(|shared, _| shared.processes[self.process].news.clone()).await? else {
            return Ok(false);
        };
        let (handled, when_handled) = oneshot::channel();
        _ = news.send(ClusterEvent::Mark(handled)).await;
        Ok(when_handled.await.is_ok() && !self.is_disturbed())
    }

    async fn edit_metas(&self, _: &Key, _: Vec<MetaEdit>) -> Result<MetaChange> {
        unreachable!("simulated tabs enter no rooms")
    }

    async fn metas(&self, _: &SpaceId, _: &RoomId, _: &[Member]) -> Result<Vec<RoomMetas>> {
        unreachable!("simulated tabs enter no rooms")
    }

    async fn publish(&self, _: &RoomMessage) -> Result<()> {
        unreachable!("simulated tabs enter no rooms")
    }

    async fn keep_notice(&self, _: NoticeId, _: &NoticeContent, _: Duration) -> Result<()> {
        unreachable!("nobody sends notices to simulated tabs")
    }

    async fn notices(&self, _: &[NoticeId]) -> Result<Vec<NoticeContent>> {
        unreachable!("nobody sends notices to simulated tabs")
    }

    async fn claim_work(&self, _: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<Claim> {
        self.call(|shared, _| shared.data.claims.entry(id.clone()).or_insert_with(|| claim.clone()).clone()).await
    }

    async fn release_work(&self, _: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<()> {
        self.call(|shared, _| shared.data.claims.retain(|work, held| work != id || held != claim)).await
    }

    async fn claim_due(&self, now: Time) -> Result<Vec<Key>> {
        let any_due = self.shared.lock().data.records.values().any(|(_, wake_at)| *wake_at <= now);
        if !any_due || self.own(|process| process.disturbed || !process.reaping) {
            return Ok(Vec::new());
        }
        self.call(|shared, _| {
            let mut due = Vec::new();
            for (key, (_, wake_at)) in shared.data.records.iter_mut().filter(|(_, (_, wake_at))| *wake_at <= now) {
                *wake_at = now + LEASE;
                due.push(key.clone());
            }
            due
        })
        .await
    }

    async fn broadcast(&self, _: &Signal) -> Result<()> {
        Ok(())
    }

    fn records(&self) -> u64 {
        unimplemented!("only the limit on visitors asks")
    }
}

#[async_trait]
impl Cluster for Handle {
    async fn join(&self, now: Time) -> Result<Members> {
        self.call_roll(now, false, true).await
    }

    async fn renew(&self, now: Time, restoring: bool) -> Result<Members> {
        self.call_roll(now, restoring, false).await
    }

    async fn count_others(&self) -> Result<usize> {
        unreachable!("only a route sends a signal")
    }

    async fn resign(&self, _: Time) -> Result<()> {
        unreachable!("simulated nodes only crash")
    }

    async fn remove_lease(&self, node: NodeId) -> Result<()> {
        self.call(|shared, _| _ = shared.data.leases.remove(&node)).await
    }

    async fn requeue_lost(&self, _: bool) -> Result<Vec<Arc<Change>>> {
        self.call(|shared, _| {
            let kept = &mut shared.processes[self.process].kept;
            kept.retain(|(id, _)| !shared.data.acknowledged.contains(id));
            let lost: Vec<_> =
                kept.extract_if(.., |(id, _)| !shared.data.stream.contains_key(id)).map(|(_, change)| change).collect();
            lost.iter().for_each(|change| shared.append(self.process, change));
            lost
        })
        .await
    }

    async fn scan(&self) -> Result<Vec<(Key, Arc<Record>)>> {
        self.call(|shared, _| {
            shared.data.records.iter().map(|(key, (stored, _))| (key.clone(), stored.record.clone())).collect()
        })
        .await
    }

    async fn listen(&self, news: mpsc::Sender<ClusterEvent>) {
        self.own(|process| process.news = Some(news.clone()));
        _ = news.send(ClusterEvent::Gap).await;
        std::future::pending().await
    }
}

#[async_trait]
impl Queue for Handle {
    async fn note_alive(&self, sign: SignOfLife) {
        self.own(|process| process.alive = Some(Entry::Alive { node: process.node, sign }));
    }

    async fn take(&self, taken_at: Time, _most: usize) -> Result<Batch> {
        let take = |Shared { data, .. }: &mut Shared, now| {
            data.turn.is_none_or(|(holder, until)| holder == self.process || until <= now).then(|| {
                let waiting = data.stream.iter().filter(|(id, _)| !data.acknowledged.contains(id));
                let waiting: Vec<_> = waiting.map(|(id, change)| (*id, change.clone())).collect();
                data.turn = waiting.first().map(|_| (self.process, now + LEASE));
                waiting
            })
        };
        let waiting = self.call(take).await.ok().flatten();
        let all_at = if waiting.is_some() { taken_at } else { Time(0) };
        let (ids, changes): (_, Vec<_>) = waiting.into_iter().flatten().unzip();
        let alive = self.own(|process| {
            process.taken = (ids, all_at);
            process.alive.take()
        });
        let entries = changes.into_iter().filter(|change| change.durable).map(Entry::Change).chain(alive).collect();
        Ok(Batch { entries, unreadable: Vec::new() })
    }

    async fn acknowledge(&self, _: Batch) -> Result<Time> {
        let (ids, all_at) = self.own(|process| process.taken.clone());
        if !ids.is_empty() {
            self.call(|shared, _| shared.data.acknowledged.extend(ids)).await?;
            self.postpone().await?;
        }
        Ok(all_at)
    }

    async fn postpone(&self) -> Result<()> {
        self.call(|shared, _| _ = shared.data.turn.take_if(|(holder, _)| *holder == self.process)).await
    }

    fn backlog(&self) -> Backlog {
        Backlog::default()
    }
}
