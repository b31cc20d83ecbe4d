//! The changes that a hub has not looked at yet.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{directory::UserId, presence::Record};

/// Holds only the latest record of each user, so unlike a mailbox it never grows beyond the size of the space.
#[derive(Default)]
pub struct Inbox(Mutex<HashMap<UserId, Arc<Record>>>);

impl Inbox {
    /// Returns true if the inbox was empty, in which case the hub has to be woken.
    pub fn put(&self, user: UserId, record: Arc<Record>) -> bool {
        let mut records = self.0.lock();
        let was_empty = records.is_empty();
        if records.get(&user).is_none_or(|waiting| waiting.version < record.version) {
            records.insert(user, record);
        }
        was_empty
    }

    pub fn take(&self) -> HashMap<UserId, Arc<Record>> {
        std::mem::take(&mut *self.0.lock())
    }
}
