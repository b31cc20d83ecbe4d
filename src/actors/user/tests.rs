//! The real actors on the memory store, under a paused clock.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use actix::{Actor, Context, Handler};
use async_trait::async_trait;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{sync::mpsc, time::sleep};

use super::{
    engine::Engine,
    environment::EngineParts,
    task::{Answer, Failure, SocketCommand, Task, fresh_ids},
};
use crate::{
    actors::{persistence::DeadLetters, reaper::reap},
    clock::Clock,
    directory::{Fact, Key, Status, UserId},
    history::{self, Archive, StoredUser},
    ledger::{Entry, SignOfLife},
    live::{Memory, RecordReader, Stored},
    metrics::Metrics,
    presence::{
        Attach, Attached, Choice, End, EndReason, EventData, Input, NodeId, OpenPeriod, PeriodId, Record, SessionFate,
        Transport,
        tests::{NODE, at, attach, default_timings, key, minutes, seconds},
    },
    supervisor::Supervisor,
    time::Time,
};

/// Keeps what it is given and asked, knows only the users in `stored_user`, and can be away or panic once.
#[derive(Default)]
struct Notebook {
    entries: Mutex<Vec<Entry>>,
    stored_user: Mutex<BTreeMap<UserId, StoredUser>>,
    reads: Mutex<Vec<usize>>,
    panics: AtomicBool,
    away: AtomicBool,
}

#[async_trait]
impl Archive for Notebook {
    async fn write(&self, entries: &[Entry]) -> history::Result<()> {
        self.entries.lock().extend_from_slice(entries);
        Ok(())
    }

    async fn find(&self, keys: &[Key]) -> history::Result<BTreeMap<Key, StoredUser>> {
        assert!(!self.panics.swap(false, Relaxed), "the panic that the test asked for");
        if self.away.load(Relaxed) {
            return Err(history::Error::Away("the test asked for it".into()));
        }
        self.reads.lock().push(keys.len());
        Ok(keys.iter().filter_map(|key| Some((key.clone(), self.stored_user.lock().get(&key.user)?.clone()))).collect())
    }

    async fn wakeful(&self, _: Time) -> history::Result<Vec<(Key, Record)>> {
        Ok(Vec::new())
    }

    async fn open_periods(&self) -> history::Result<BTreeMap<Key, OpenPeriod>> {
        unreachable!("only a cluster compares")
    }

    async fn ends(&self, _: &[PeriodId]) -> history::Result<BTreeMap<PeriodId, End>> {
        unreachable!("only a cluster compares")
    }

    async fn signs_of_life(&self) -> history::Result<BTreeMap<NodeId, SignOfLife>> {
        Ok(BTreeMap::new())
    }
}

/// Stands in for a socket, and passes on why it is told to close.
struct Listener(mpsc::UnboundedSender<SessionFate>);

impl Actor for Listener {
    type Context = Context<Self>;
}

impl Handler<SocketCommand> for Listener {
    type Result = ();

    fn handle(&mut self, order: SocketCommand, _: &mut Context<Self>) {
        if let SocketCommand::Close(fate) = order {
            _ = self.0.send(fate);
        }
    }
}

struct Bench {
    engine: Arc<Engine>,
    notebook: Arc<Notebook>,
    ada: Key,
    _folder: TempDir,
}

impl Bench {
    fn start() -> Self {
        tokio::time::pause();
        let (folder, notebook, metrics) =
            (TempDir::new().unwrap(), Arc::<Notebook>::default(), Arc::<Metrics>::default());
        let store = Arc::new(Memory::open(NODE, &folder.path().join("spool"), u64::MAX).unwrap());
        let clock = Arc::new(Clock::starting_at(at(9, 0)));
        let engine = Engine::start(EngineParts {
            reader: RecordReader { clock, timings: default_timings(), store, archive: notebook.clone() },
            dead_letters: DeadLetters::in_folder(folder.path()),
            writer_thread: None,
            visitors: None,
            supervisor: Supervisor::new(metrics.clone()),
            metrics,
        });
        let running = engine.clone();
        actix::spawn(async move { tokio::join!(reap(&running), running.persistence.keep_alive()) });
        Self { engine, notebook, ada: key("ada"), _folder: folder }
    }

    /// The answer need not be awaited, but dropping it gives the hello up.
    fn hello(&self) -> (Attached, impl Future<Output = Answer> + use<>, mpsc::UnboundedReceiver<SessionFate>) {
        let (ids, (fate, fates)) = (fresh_ids(), mpsc::unbounded_channel());
        let adopt = Task::Adopt(Box::new(attach(ids, Transport::Websocket)), Listener(fate).start().recipient());
        (ids, self.engine.submit(&self.ada, adopt), fates)
    }

    async fn apply(&self, input: Input) -> Arc<Record> {
        self.engine.ask(&self.ada, Task::Apply(input)).await.unwrap().record
    }

    async fn stored(&self) -> Option<Stored> {
        self.engine.store.load(&self.ada).await.unwrap()
    }

    /// The events of each change that history was given.
    fn written(&self) -> Vec<Vec<EventData>> {
        let events = |entry: &Entry| match entry {
            Entry::Change(change) => Some(change.events.iter().map(|event| event.what.clone()).collect()),
            _ => None,
        };
        self.notebook.entries.lock().iter().filter_map(events).collect()
    }
}

#[actix::test]
async fn a_user_joins_although_looking_them_up_panics_and_the_next_is_looked_up() {
    let bench = Bench::start();
    bench.notebook.panics.store(true, Relaxed);
    assert!(bench.hello().1.await.unwrap().record.is_online());
    assert!(bench.engine.supervisor.has_seen_a_panic() && bench.notebook.reads.lock().is_empty());
    bench.hello().1.await.unwrap();
    assert_eq!(*bench.notebook.reads.lock(), [1]);
}

#[actix::test]
async fn no_period_is_abandoned_unless_history_has_been_asked_for_its_record() {
    let bench = Bench::start();
    let open = OpenPeriod { id: PeriodId(fresh_ids().session.0), started_at: at(8, 0), span: None };
    let restate = || {
        let input = Input::Restate { version: 0, open: Some(Box::new(open.clone())) };
        bench.engine.ask(&bench.ada, Task::Restore(input, None))
    };
    bench.notebook.away.store(true, Relaxed);
    assert!(restate().await.is_err() && bench.stored().await.is_none());
    bench.notebook.away.store(false, Relaxed);
    assert_eq!(restate().await.unwrap().record.last_seen(), Some(at(8, 0)));
}

#[actix::test]
async fn reloads_leave_no_actor_record_or_deadline() {
    let bench = Bench::start();
    for reload in 0..10 {
        let (Attached { connection, .. }, welcomed, _) = bench.hello();
        if reload % 2 == 0 {
            welcomed.await.unwrap();
        }
        let end = End { at: bench.engine.clock.now(), reason: EndReason::Closed };
        bench.engine.tell(&bench.ada, Task::Apply(Input::Drop { connection, end }));
        sleep(Duration::from_millis(200)).await;
    }
    assert_eq!(bench.engine.actors(), 0);
    sleep(minutes(6)).await;
    let of_user = |what: &EventData| matches!(what, EventData::UserOnline { .. } | EventData::UserOffline { .. });
    assert_eq!(bench.written().into_iter().flatten().filter(of_user).count(), 2);
    assert!(bench.engine.actors() == 0 && bench.stored().await.is_none());
    assert_eq!(bench.engine.store.claim_due(at(10_000, 0)).await.unwrap(), []);
}

#[actix::test]
async fn input_that_changes_nothing_is_never_committed() {
    let bench = Bench::start();
    let (Attached { connection, .. }, welcomed, _) = bench.hello();
    welcomed.await.unwrap();
    let write = bench.stored().await.unwrap().write;
    for _ in 0..12 {
        sleep(minutes(1)).await;
        bench.apply(Input::Activity { connection, last_input: bench.engine.clock.now() }).await;
    }
    sleep(seconds(299)).await;
    assert_eq!((bench.stored().await.unwrap().write, bench.written().len()), (write, 1));
    sleep(seconds(2)).await;
    assert_eq!(bench.written()[1..], [[EventData::UserIdle]]);
}

#[actix::test]
async fn a_heartbeat_that_changes_nothing_is_no_new_version() {
    let (bench, tab) = (Bench::start(), fresh_ids());
    let version = bench.apply(Input::Attach(Box::new(attach(tab, Transport::Http)))).await.version;
    for _ in 0..12 {
        sleep(minutes(1)).await;
        let (session, continues, idle) = (Some(tab.session), Some(tab.connection), Some(Duration::ZERO));
        let beat = Attach { session, continues, idle, ..attach(fresh_ids(), Transport::Http) };
        assert_eq!(bench.apply(Input::Attach(Box::new(beat))).await.version, version);
    }
    sleep(seconds(1)).await;
    assert_eq!((bench.written().len(), bench.engine.actors()), (1, 0));
}

#[actix::test]
async fn a_full_mailbox_refuses_requests_but_never_a_sockets_end() {
    let bench = Bench::start();
    let (Attached { connection, .. }, _awaited, mut fates) = bench.hello();
    (0..1024).for_each(|_| bench.engine.tell(&bench.ada, Task::Apply(Input::Tick)));
    let refused = bench.engine.submit(&bench.ada, Task::Apply(Input::Tick));
    let end = End { at: bench.engine.clock.now(), reason: EndReason::Logout };
    bench.engine.tell(&bench.ada, Task::Apply(Input::Drop { connection, end }));
    assert!(matches!(refused.await, Err(Failure::Crowded)));
    assert_eq!(fates.recv().await, Some(SessionFate::Left));
}

#[actix::test]
async fn a_node_records_that_it_is_alive_every_two_seconds() {
    let bench = Bench::start();
    for _ in 0..100 {
        sleep(Duration::from_millis(130)).await;
        let Some(Entry::Alive { sign: SignOfLife { at, .. }, .. }) = bench.notebook.entries.lock().last().cloned()
        else {
            panic!("no sign")
        };
        assert!(bench.engine.clock.now().since(at) <= seconds(2));
    }
}

#[actix::test]
async fn users_who_join_in_a_rush_share_reads_and_each_get_their_own_entry() {
    let (bench, mut answers) = (Bench::start(), Vec::new());
    for name in (0..500).map(|number| format!("user {number}")) {
        let mut stored_user = StoredUser::default();
        stored_user.profile.name = Some(Fact { value: name.as_str().into(), issued: None });
        bench.notebook.stored_user.lock().insert(key(&name).user, stored_user);
        let hello = Task::Apply(Input::Attach(Box::new(attach(fresh_ids(), Transport::Http))));
        answers.push((bench.engine.submit(&key(&name), hello), name));
        if answers.len() % 2 == 0 {
            sleep(Duration::from_millis(1)).await;
        }
    }
    for (answer, name) in answers {
        assert_eq!(**answer.await.unwrap().record.profile.name().unwrap(), name);
    }
    let reads = bench.notebook.reads.lock();
    assert!(reads[0] == 1 && reads.len() < 30, "{reads:?}");
}

#[actix::test]
async fn a_deadline_that_is_set_while_the_reaper_rests_is_kept() {
    let bench = Bench::start();
    sleep(Duration::from_millis(100)).await;
    let choice = Choice::new(&Status::defaults()[1], None);
    let set = bench.apply(Input::SetStatus { choice, lasts: Some(Duration::from_millis(200)), by: None }).await;
    sleep(Duration::from_millis(300)).await;
    assert!(!set.is_dormant() && bench.stored().await.unwrap().record.is_dormant());
}
