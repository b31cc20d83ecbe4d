//! Three nodes, their stores and their clients, and the faults that can befall them.

use std::{ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{
    app::App,
    archive::Database,
    nodes::{self, Machine},
    settings::{LONGEST_FAULT_MS, NODES, TABS, USERS},
    store::Shared,
    tabs::Tab,
};
use crate::{clock::Clock, time::Time};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash,
    Freeze,
    ClockStep,
    CutOff,
    StoreAway,
    Flush,
    Failover,
    OldSnapshot,
    LostReplies,
    DatabaseAway,
}

pub const FAULTS: [Fault; 11] = {
    use Fault::*;
    [Crash, Crash, Freeze, ClockStep, CutOff, StoreAway, Flush, Failover, OldSnapshot, LostReplies, DatabaseAway]
};

pub struct World {
    seed: u64,
    pub random: StdRng,
    pub clock: Clock,
    pub shared: Arc<Mutex<Shared>>,
    pub database: Arc<Database>,
    pub machines: Vec<Machine>,
    pub tabs: Vec<Tab>,
    pub app: App,
    /// Each fault, the process that it hit if it hits only one, and when it began and was over.
    pub faults: Vec<(Fault, Option<usize>, Range<Time>)>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        // Close to a UTC midnight, so that spans are cut there too.
        let clock = Clock::starting_at(Time(20_000 * 86_400_000 - 10_000));
        Self {
            seed,
            random: StdRng::seed_from_u64(seed),
            shared: Arc::new(Mutex::new(Shared::new(seed))),
            database: Arc::default(),
            machines: (0..NODES).map(|_| Machine::default()).collect(),
            tabs: (0..TABS).map(|number| Tab::new(number % USERS, number == TABS - 1 || number == USERS - 1)).collect(),
            app: App::default(),
            faults: Vec::new(),
            clock,
        }
    }

    pub async fn pass(&mut self, time: Duration) {
        let end = self.clock.now() + time;
        while self.clock.now() < end {
            let now = self.clock.now();
            self.machines.iter_mut().for_each(|machine| machine.recover(now, &self.shared, &self.database));
            self.tabs.iter_mut().for_each(|tab| tab.live(now, &self.machines, &mut self.random));
            nodes::run(&mut self.machines, now, end.since(now).min(Duration::from_millis(250))).await;
        }
    }

    pub fn inject_fault(&mut self) {
        let now = self.clock.now();
        let until = now + Duration::from_millis(self.random.random_range(0..LONGEST_FAULT_MS));
        let machine = &mut self.machines[self.random.random_range(0..NODES)];
        let fault = FAULTS[self.random.random_range(0..FAULTS.len())];
        let process = machine.process();
        match fault {
            Fault::Crash => machine.crash(until, &self.shared),
            Fault::Freeze => machine.freeze(until),
            Fault::ClockStep => machine.step_clock(self.random.random_range(-30_000..30_000)),
            Fault::CutOff => machine.cut_off(until, &self.shared),
            Fault::StoreAway => self.shared.lock().away_until = until,
            Fault::Flush => self.shared.lock().flush(),
            Fault::Failover => self.shared.lock().fail_over(),
            Fault::OldSnapshot => self.shared.lock().restore_snapshot(),
            Fault::LostReplies => self.shared.lock().lose_replies_until = until,
            Fault::DatabaseAway => self.database.stay_away(until.since(now)),
        }
        self.faults.push((fault, process, now..until));
    }
}

/// A run that fails tells its story.
impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shared = self.shared.lock();
            let faults = self.faults.iter().map(|(fault, process, time)| {
                (time.start, format!("{fault:?} at process {process:?} until {}", time.end.0))
            });
            let changes = shared
                .committed
                .iter()
                .map(|(at, process, change)| (*at, format!("process {process} commits {}", serde_json::json!(change))));
            let stays = self.tabs.iter().enumerate().flat_map(|(number, tab)| {
                let edges = tab.open.iter().flat_map(|open| [(open.start, "opens"), (open.end, "closes")]);
                edges.map(move |(at, act)| (at, format!("{} {act} tab {number}", tab.key.user)))
            });
            let mut story: Vec<_> = faults.chain(changes).chain(stays).collect();
            story.sort_by_key(|(at, _)| *at);
            let lines = Vec::from_iter(story.iter().map(|(at, line)| format!("{} {line}", at.0)));
            println!("seed {}\n{}", self.seed, lines.join("\n"));
        }
    }
}
