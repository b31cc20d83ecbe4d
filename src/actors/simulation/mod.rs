//! A seeded simulation of a cluster. The rules, user actors, commit loop, reaper, watchman, persistence actor and
//! ledger are the ones that ship; only Redis, the database, the sockets and the clock are stand-ins.
//!
//! Each run injects faults, stops them, and then demands agreement. `ROLLCALL_SEEDS=0..10000` runs other seeds.

mod archive;
mod checks;
mod nodes;
mod store;
mod tabs;

use std::{ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use self::{archive::Books, nodes::Machine, store::Shared, tabs::Tab};
use crate::{clock::Clock, presence::Timings, time::Time};

const NODES: usize = 3;
const USERS: usize = 4;
const TABS: usize = 7;
const STEPS: usize = 120;
const LEASE: Duration = Duration::from_secs(2);
const GRACE: Duration = Duration::from_secs(2);
const HTTP_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_FAULT_MS: u64 = 6000;
/// Long enough for every lease, hold, timeout and grace to run out in turn.
const SETTLING: Duration = Duration::from_secs(16);

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash,
    Pause,
    CutOff,
    StoreAway,
    Flush,
    Failover,
    LostReplies,
    DatabaseAway,
}

const FAULTS: [Fault; 9] = {
    use Fault::*;
    [Crash, Crash, Pause, CutOff, StoreAway, Flush, Failover, LostReplies, DatabaseAway]
};

fn timings() -> Timings {
    Timings {
        doubt_after: Duration::from_secs(1),
        http_timeout: HTTP_TIMEOUT,
        grace: GRACE,
        idle_after: Duration::from_secs(3),
        unattended_after: Duration::from_secs(8),
        overlong_after: Duration::from_secs(3600),
        restart_window: Duration::from_secs(4),
        recent_window: Duration::from_secs(60),
        status_reset_after: Duration::from_secs(3600),
        sessions_per_user: 64,
    }
}

struct World {
    seed: u64,
    random: StdRng,
    clock: Clock,
    shared: Arc<Mutex<Shared>>,
    books: Arc<Books>,
    machines: Vec<Machine>,
    tabs: Vec<Tab>,
    /// Each fault, from when it began until it was over.
    faults: Vec<(Fault, Range<Time>)>,
}

impl World {
    fn new(seed: u64) -> Self {
        // Close to a UTC midnight, so that spans are cut there too.
        let clock = Clock::starting_at(Time(20_000 * 86_400_000 - 10_000));
        Self {
            seed,
            random: StdRng::seed_from_u64(seed),
            shared: Arc::new(Mutex::new(Shared::new(seed))),
            books: Arc::default(),
            machines: (0..NODES).map(|_| Machine::default()).collect(),
            tabs: (0..TABS).map(|number| Tab::new(number % USERS, number == TABS - 1 || number == USERS - 1)).collect(),
            faults: Vec::new(),
            clock,
        }
    }

    async fn pass(&mut self, time: Duration) {
        let end = self.clock.now() + time;
        while self.clock.now() < end {
            let now = self.clock.now();
            self.machines.iter_mut().for_each(|machine| machine.recover(now, &self.shared, &self.books));
            self.tabs.iter_mut().for_each(|tab| tab.live(now, &self.machines, &mut self.random));
            nodes::run(&mut self.machines, now, end.since(now).min(Duration::from_millis(250))).await;
        }
    }

    fn inject_fault(&mut self) {
        let now = self.clock.now();
        let until = now + Duration::from_millis(self.random.random_range(0..LONGEST_FAULT_MS));
        let machine = &mut self.machines[self.random.random_range(0..NODES)];
        let fault = FAULTS[self.random.random_range(0..FAULTS.len())];
        match fault {
            Fault::Crash => machine.crash(until, &self.shared),
            Fault::Pause => machine.pause(until),
            Fault::CutOff => machine.cut_off(until, &self.shared),
            Fault::StoreAway => self.shared.lock().away_until = until,
            Fault::Flush => self.shared.lock().flush(),
            Fault::Failover => self.shared.lock().fail_over(),
            Fault::LostReplies => self.shared.lock().lose_replies_until = until,
            Fault::DatabaseAway => self.books.stay_away(until.since(now)),
        }
        self.faults.push((fault, now..until));
    }

    /// A fault comes in one step out of `odds`.
    async fn run(mut self, odds: u32) -> checks::Ledger {
        self.pass(Duration::from_millis(500)).await;
        for _ in 0..STEPS {
            if self.random.random_ratio(1, odds) {
                self.inject_fault();
            } else if self.random.random_ratio(1, 10) {
                self.shared.lock().replicate();
            }
            let (now, tab) = (self.clock.now(), self.random.random_range(0..TABS));
            self.tabs[tab].act(now, &self.machines, &mut self.random);
            let pause = Duration::from_millis(self.random.random_range(0..500));
            self.pass(pause).await;
        }

        self.pass(Duration::from_millis(LONGEST_FAULT_MS) + SETTLING).await;
        checks::exactly_those_here_are_online(&self);
        let now = self.clock.now();
        self.tabs.iter_mut().for_each(|tab| tab.leave(now, &self.machines, false));
        self.pass(GRACE + Duration::from_secs(2)).await;
        checks::exactly_those_here_are_online(&self);
        checks::the_ledger_is_sound(&self)
    }
}

/// A run that fails tells its story.
impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shared = self.shared.lock();
            let faults =
                self.faults.iter().map(|(fault, time)| (time.start, format!("{fault:?} until {}", time.end.0)));
            let changes = shared.committed.iter().map(|change| {
                let (user, version, events) = (&change.key.user, change.record.version, &change.events);
                (
                    change.record.changed_at,
                    format!("{user} {version} {:?}", Vec::from_iter(events.iter().map(|event| &event.what))),
                )
            });
            let mut story: Vec<_> = faults.chain(changes).collect();
            story.sort();
            let lines = Vec::from_iter(story.iter().map(|(at, line)| format!("{} {line}", at.0)));
            println!("seed {}\n{}", self.seed, lines.join("\n"));
        }
    }
}

fn simulate(seed: u64, odds: u32) -> checks::Ledger {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async { World::new(seed).run(odds).await })
}

/// Runs `ROLLCALL_SEEDS`, or else these seeds, on all cores. It names all that fail.
fn survive(seeds: &str, odds: u32) {
    let seeds = std::env::var("ROLLCALL_SEEDS").unwrap_or_else(|_| seeds.into());
    println!("seeds {seeds}");
    let number = |text: &str| text.parse::<u64>().expect("ROLLCALL_SEEDS is like 0..10000 or 989,2880");
    let range = |part: &str| match part.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(part)..number(part) + 1,
    };
    let seeds = Vec::from_iter(seeds.split(',').flat_map(range));
    let fails = |seed: &&u64| std::panic::catch_unwind(|| simulate(**seed, odds)).is_err();
    let share = seeds.len().div_ceil(std::thread::available_parallelism().unwrap().get());
    let failed: Vec<&u64> = std::thread::scope(|scope| {
        let runs = seeds.chunks(share).map(|seeds| scope.spawn(move || Vec::from_iter(seeds.iter().filter(fails))));
        Vec::from_iter(runs).into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn a_cluster_agrees_once_its_faults_stop() {
    survive("0..200", 20);
}

#[test]
fn it_agrees_after_faults_that_overlap_all_the_time() {
    survive("0..100", 5);
}

#[test]
fn a_seed_repeats_its_run() {
    for seed in 0..3 {
        assert_eq!(simulate(seed, 20), simulate(seed, 20));
    }
}
