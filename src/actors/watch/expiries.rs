//! When each user's entry in a room must be made again, because a timed key of their `meta` runs out.

use std::collections::{BTreeSet, HashMap};

use crate::{
    directory::{RoomId, UserId},
    time::Time,
};

/// It holds one time for each user and room, however often they renew their keys.
#[derive(Default)]
pub struct Expiries {
    by_entry: HashMap<(UserId, RoomId), Time>,
    by_time: BTreeSet<(Time, (UserId, RoomId))>,
}

impl Expiries {
    pub fn set(&mut self, user: &UserId, room: &RoomId, at: Option<Time>) {
        let entry = (user.clone(), room.clone());
        if let Some(before) = self.by_entry.remove(&entry) {
            self.by_time.remove(&(before, entry.clone()));
        }
        if let Some(at) = at {
            self.by_entry.insert(entry.clone(), at);
            self.by_time.insert((at, entry));
        }
    }

    pub fn next(&self) -> Option<Time> {
        self.by_time.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<(UserId, RoomId)> {
        self.next().filter(|at| *at <= now)?;
        let (_, entry) = self.by_time.pop_first()?;
        self.by_entry.remove(&entry);
        Some(entry)
    }
}
