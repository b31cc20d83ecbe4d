//! Virtual nodes. Each has its own set of tasks: a crash drops the set, and a freeze stops polling it.

use std::{
    cell::{Cell, OnceCell},
    future::poll_fn,
    rc::Rc,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::task::{JoinHandle, LocalSet};

use super::{
    archive::{Database, space},
    settings::{LEASE, timings},
    store::{Handle, Shared},
};
use crate::{
    actors::{
        dispatch::Dispatcher,
        persistence::DeadLetters,
        reaper::{earlier_nodes, reap},
        user::{Engine, EngineParts},
    },
    clock::Clock,
    cluster::Membership,
    live::RecordReader,
    metrics::Metrics,
    supervisor::Supervisor,
    time::Time,
};

#[derive(Default)]
pub struct Machine {
    running: Option<Running>,
    stopped_until: Time,
    /// How far the clock that this machine's node follows is from the true time.
    clock_error_ms: Rc<Cell<i64>>,
}

pub struct Running {
    pub process: usize,
    pub tasks: LocalSet,
    /// Set once the node has joined and serves.
    parts: Rc<OnceCell<(Arc<Engine>, Arc<Dispatcher>)>>,
    main: JoinHandle<()>,
    supervisor: Arc<Supervisor>,
}

impl Machine {
    pub fn crash(&mut self, until: Time, shared: &Mutex<Shared>) {
        if let Some(running) = self.running.take() {
            shared.lock().crash(running.process);
        }
        self.stopped_until = until;
    }

    pub fn cut_off(&self, until: Time, shared: &Mutex<Shared>) {
        self.running.iter().for_each(|running| shared.lock().cut_off(running.process, until));
    }

    pub fn freeze(&mut self, until: Time) {
        self.stopped_until = until;
    }

    pub fn process(&self) -> Option<usize> {
        self.running.as_ref().map(|running| running.process)
    }

    pub fn is_stopped(&self, now: Time) -> bool {
        now < self.stopped_until
    }

    pub fn step_clock(&self, error_ms: i64) {
        self.clock_error_ms.set(error_ms);
    }

    /// Starts a new process if there is none, or if the last one could not join.
    pub fn recover(&mut self, now: Time, shared: &Arc<Mutex<Shared>>, database: &Arc<Database>) {
        assert!(!self.running.as_ref().is_some_and(|running| running.supervisor.has_seen_a_panic()), "a node panicked");
        if self.running.as_ref().is_some_and(|running| running.main.is_finished()) {
            self.crash(now, shared);
        }
        if self.running.is_some() || now < self.stopped_until {
            return;
        }
        let store = Arc::new(Handle::new(shared, now));
        let (process, tasks, serving) = (store.process, LocalSet::new(), Rc::new(OnceCell::new()));
        let (clock, metrics) = (Arc::new(Clock::starting_at(now)), Arc::<Metrics>::default());
        let parts = EngineParts {
            reader: RecordReader { clock, timings: timings(), store: store.clone(), archive: database.clone() },
            dead_letters: DeadLetters::in_folder("unused".as_ref()),
            writer_thread: None,
            visitors: None,
            supervisor: Supervisor::new(metrics.clone()),
            metrics,
        };
        let (started, supervisor) = (serving.clone(), parts.supervisor.clone());
        let (true_clock, error_ms) = (Clock::starting_at(now), self.clock_error_ms.clone());
        let main = tasks.spawn_local(async move {
            let engine = Engine::start(parts);
            let Ok(membership) = Membership::join(engine.clone(), store, LEASE).await else { return };
            let Ok(earlier) = earlier_nodes(&engine).await else { return };
            let Ok(()) = membership.restore(earlier).await else { return };
            started.get_or_init(|| (engine.clone(), Dispatcher::new(engine.clone(), Box::new(|_| None))));
            engine.clock.watch_for_freezes();
            let keep_time = async {
                loop {
                    tokio::time::sleep(Duration::from_secs(2)).await;
                    engine.clock.follow(Time(true_clock.now().0 + error_ms.get()), false);
                }
            };
            // Keeps a roster loaded, so that every fault can leave it wrong.
            let read = async {
                loop {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                    _ = engine.rosters.current(&space().id).await;
                }
            };
            let membership = membership.run(async |_| {});
            tokio::join!(membership, engine.persistence.keep_alive(), reap(&engine), keep_time, read);
        });
        self.running = Some(Running { process, tasks, parts: serving, main, supervisor });
    }

    /// Even a frozen node takes what arrives on its sockets, to handle it later.
    pub fn serving(&self) -> Option<(&Running, &Arc<Engine>)> {
        self.running.as_ref().and_then(|running| Some((running, &running.parts.get()?.0)))
    }

    pub fn dispatching(&self) -> Option<(&Running, Arc<Dispatcher>)> {
        self.running.as_ref().and_then(|running| Some((running, running.parts.get()?.1.clone())))
    }
}

/// Lets the nodes that are not frozen run for a time.
pub async fn run(machines: &mut [Machine], now: Time, time: Duration) {
    let all = poll_fn(|task| {
        let awake = machines.iter_mut().filter(|machine| machine.stopped_until <= now);
        awake.flat_map(|machine| &mut machine.running).for_each(|running| _ = running.tasks.poll_unpin(task));
        Poll::<()>::Pending
    });
    _ = tokio::time::timeout(time, all).await;
}
