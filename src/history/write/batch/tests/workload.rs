//! Random days of many users, in spaces whose clocks change meanwhile.

use std::{sync::Arc, time::Duration};

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use crate::{
    directory::{Fact, Profile, Space, SpaceId},
    presence::{
        Change, EndReason, Input,
        tests::{Rig, default_timings, minutes, seconds},
    },
    time::{Calendar, Time},
};

/// Zones, each with an instant at which its clocks changed.
const CLOCK_CHANGES: [(&str, &str); 5] = [
    ("Europe/Berlin", "2025-10-26T01:00Z"),
    // Midnight is skipped.
    ("America/Santiago", "2025-09-07T04:00Z"),
    // At 00:01, back into the day before.
    ("America/St_Johns", "2009-11-01T02:31Z"),
    // A whole day is skipped.
    ("Pacific/Apia", "2011-12-30T10:00Z"),
    // No change, but a year ends.
    ("UTC", "2026-01-01T00:00Z"),
];
const USERS_IN_A_SPACE: usize = 4;
const MOVES: usize = 40;

pub struct Workload {
    pub spaces: Vec<Space>,
    /// Each user's changes are in order.
    pub changes: Vec<Arc<Change>>,
    pub random: StdRng,
}

impl Workload {
    /// With `rollbacks`, records sometimes go back to an earlier version, as when Redis loses writes.
    pub fn new(seed: u64, rollbacks: bool) -> Self {
        let (mut random, timings) = (StdRng::seed_from_u64(seed), default_timings());
        let (mut spaces, mut changes) = (Vec::new(), Vec::new());
        for (number, (zone, instant)) in CLOCK_CHANGES.iter().enumerate() {
            let space = Space::new(SpaceId::stored(&format!("s{seed}-{number}")), Calendar::named(zone).unwrap().0);
            for user in 0..USERS_IN_A_SPACE {
                let start = Time::from(instant.parse::<jiff::Timestamp>().unwrap()) - any_length(&mut random);
                let unique = seed << 16 | (number * USERS_IN_A_SPACE + user) as u64;
                let mut rig = Rig::with(&format!("u{user}"), start, timings.clone()).numbered(unique);
                rig.key.space = space.id.clone();
                play(&mut rig, &mut random, rollbacks);
                changes.extend(rig.changes.into_iter().filter(|change| change.durable).enumerate());
            }
            spaces.push(space);
        }
        changes.sort_by_key(|(place, _)| *place);
        Self { spaces, changes: changes.into_iter().map(|(_, change)| Arc::new(change)).collect(), random }
    }

    /// The changes with a third of them repeated. Most stay near their place, and some go anywhere.
    pub fn jumbled(&mut self) -> Vec<Arc<Change>> {
        let mut jumbled = self.changes.clone();
        jumbled.chunks_mut(50).for_each(|neighbours| neighbours.shuffle(&mut self.random));
        for _ in 0..self.changes.len() / 3 {
            let repeat = self.changes.choose(&mut self.random).unwrap().clone();
            jumbled.insert(self.random.random_range(0..jumbled.len()), repeat);
        }
        jumbled
    }
}

/// Mostly seconds or minutes, and sometimes more than a day.
fn any_length(random: &mut StdRng) -> Duration {
    let most = *[seconds(10), seconds(60), minutes(7), minutes(7), minutes(90), minutes(2000)].choose(random).unwrap();
    random.random_range(Duration::ZERO..most)
}

fn play(rig: &mut Rig, random: &mut StdRng, rollbacks: bool) {
    let mut tabs = Vec::new();
    for _ in 0..MOVES {
        if random.random_bool(0.7) {
            rig.wait(any_length(random));
        }
        match (random.random_range(0..12), tabs.len()) {
            (_, 0) | (0, 1..3) => tabs.push(rig.connect()),
            (1, _) => rig.bye(tabs.remove(0)),
            (2, _) => rig.close(tabs.remove(0)),
            (3, _) => rig.drop_at(tabs.remove(0), rig.now - any_length(random), EndReason::Timeout),
            (4 | 5, _) => rig.input(tabs[0], Duration::ZERO),
            (6 | 7, _) => {
                let value = ["sales", "support"].choose(random).unwrap().parse().unwrap();
                let profile = Profile { department: Some(Fact { value, issued: None }), ..Profile::default() };
                rig.tell(Input::Directory(Box::new(profile)));
            }
            (8, _) if rollbacks => {
                let recent = &rig.changes[rig.changes.len().saturating_sub(5)..];
                rig.record = recent.choose(random).unwrap().record.clone();
            }
            _ => rig.set_status(["available", "break", "on_call"].choose(random).unwrap(), None),
        }
    }
    rig.tell(Input::Kick);
}
