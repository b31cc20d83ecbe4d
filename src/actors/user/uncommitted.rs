//! Where user actors put their changes when the node has to stop while a shared live store is away.

use std::collections::BTreeMap;

use parking_lot::RwLock;

use crate::{directory::Key, ledger::Entry, presence::Change};

/// One user's changes that the live store never got.
pub struct Uncommitted {
    /// The version of the record that the first of them was made from.
    pub base_version: u64,
    pub entries: Vec<Entry>,
}

/// It is closed until the node has given up waiting for the store.
#[derive(Default)]
pub struct UncommittedChanges(RwLock<Option<BTreeMap<Key, Uncommitted>>>);

impl UncommittedChanges {
    pub fn open(&self) {
        self.0.write().get_or_insert_default();
    }

    pub fn is_open(&self) -> bool {
        self.0.read().is_some()
    }

    pub fn push(&self, base_version: u64, change: Change) {
        if let Some(users) = &mut *self.0.write() {
            let user = users.entry(change.key.clone()).or_insert(Uncommitted { base_version, entries: Vec::new() });
            user.entries.extend(change.durable.then(|| Entry::Change(change.into())));
        }
    }

    pub fn take(&self) -> BTreeMap<Key, Uncommitted> {
        self.0.write().as_mut().map(std::mem::take).unwrap_or_default()
    }
}
