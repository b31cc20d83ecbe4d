//! A run injects faults, stops them, and then demands agreement.

use std::time::Duration;

use rand::RngExt;

use super::{
    checks,
    settings::{GRACE, LONGEST_FAULT_MS, SETTLING, STEPS, TABS},
    world::World,
};

impl World {
    /// A fault comes in one step out of `odds`.
    async fn run(mut self, odds: u32) -> checks::Ledger {
        self.pass(Duration::from_millis(500)).await;
        for _ in 0..STEPS {
            if self.random.random_ratio(1, odds) {
                self.inject_fault();
            } else if self.random.random_ratio(1, 10) {
                self.shared.lock().replicate();
            } else if self.random.random_ratio(1, 60) {
                self.shared.lock().take_snapshot();
            }
            let (now, tab) = (self.clock.now(), self.random.random_range(0..TABS));
            self.tabs[tab].act(now, &self.machines, &mut self.random);
            self.app.act(&self.machines, &mut self.random);
            let pause = Duration::from_millis(self.random.random_range(0..500));
            self.pass(pause).await;
        }

        self.pass(Duration::from_millis(LONGEST_FAULT_MS) + SETTLING).await;
        checks::exactly_those_here_are_online(&self);
        checks::every_roster_is_true(&self);
        checks::history_has_the_open_assignments(&self);
        let now = self.clock.now();
        self.tabs.iter_mut().for_each(|tab| tab.leave(now, &self.machines, false));
        self.pass(GRACE + Duration::from_secs(2)).await;
        checks::exactly_those_here_are_online(&self);
        checks::every_roster_is_true(&self);
        checks::every_assignment_has_ended_once(&self);
        checks::the_ledger_is_sound(&self)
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

/// The single seeds here and below reach rare cases.
#[test]
fn a_cluster_agrees_once_its_faults_stop() {
    survive("0..60,5695,6081,7191,9604", 20);
}

#[test]
fn it_agrees_after_faults_that_overlap_all_the_time() {
    survive("0..30,51,211,374,452,480,566,776,867,1019,2639,2724,3188,6310", 5);
}

#[test]
fn a_seed_repeats_its_run() {
    for seed in 0..3 {
        assert_eq!(simulate(seed, 20), simulate(seed, 20));
    }
}
