//! The users of a whole space or of one department, and their counts.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use crate::{
    directory::{PositionId, UserId},
    presence::{
        record::Record,
        view::{Counts, Sight},
    },
    time::Time,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Add,
    Remove,
}

impl Edit {
    fn sign(self) -> isize {
        if self == Self::Add { 1 } else { -1 }
    }

    pub fn on_set<T: Ord + Clone>(self, set: &mut BTreeSet<T>, member: &T) {
        match self {
            Self::Add => set.insert(member.clone()),
            Self::Remove => set.remove(member),
        };
    }

    /// Edits the set with this name. None is left empty.
    pub fn on_sets<K: Hash + Eq + Clone, T: Ord + Clone>(
        self,
        sets: &mut HashMap<K, BTreeSet<T>>,
        name: &K,
        member: &T,
    ) {
        let set = sets.entry(name.clone()).or_default();
        self.on_set(set, member);
        if set.is_empty() {
            sets.remove(name);
        }
    }
}

#[derive(Default)]
pub struct Group {
    pub online: BTreeSet<UserId>,
    pub offline: BTreeSet<UserId>,
    total: Tally,
    by_position: HashMap<PositionId, Tally>,
}

/// What some records add up to.
#[derive(Default)]
pub struct Tally {
    records: usize,
    public: Counts,
    full: Counts,
    /// Those who are not available, but [expected back](Record::is_expected_back).
    pub expected_back: usize,
}

impl Group {
    /// A record must be removed with the `recent_since` that it was added with, or one that counts it alike.
    pub fn edit(&mut self, edit: Edit, user: &UserId, record: &Record, recent_since: Time) {
        edit.on_set(if record.is_online() { &mut self.online } else { &mut self.offline }, user);
        self.total.edit(edit, record, recent_since);
        if let Some(position) = record.profile.position() {
            let tally = self.by_position.entry(position.clone()).or_default();
            tally.edit(edit, record, recent_since);
            if tally.records == 0 {
                self.by_position.remove(position);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.total.records == 0
    }

    pub fn tally(&self, position: Option<&PositionId>) -> Option<&Tally> {
        position.map_or(Some(&self.total), |position| self.by_position.get(position))
    }
}

impl Tally {
    pub fn edit(&mut self, edit: Edit, record: &Record, recent_since: Time) {
        self.records = self.records.wrapping_add_signed(edit.sign());
        self.public.count(record, Sight::Public, recent_since, edit.sign());
        self.full.count(record, Sight::Full, recent_since, edit.sign());
        if !record.is_available() && record.is_expected_back() {
            self.expected_back = self.expected_back.wrapping_add_signed(edit.sign());
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.public.add(&other.public);
        self.full.add(&other.full);
        self.expected_back += other.expected_back;
    }

    pub fn counts(self, sight: Sight) -> Counts {
        if sight == Sight::Full { self.full } else { self.public }
    }
}
