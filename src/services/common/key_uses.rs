//! Notes when each key was last used. It is kept to the minute, so a busy key costs one write a minute.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{
    clock::Clock,
    directory::{KeyId, SpaceId},
    history::{self, History},
    time::Time,
};

const MINUTE_MS: i64 = 60_000;

pub struct KeyUses {
    history: Arc<History>,
    latest: Mutex<HashMap<(SpaceId, KeyId), Use>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Use {
    minute: Time,
    is_stored: bool,
}

fn this_minute() -> Time {
    Time(Clock::wall().0 / MINUTE_MS * MINUTE_MS)
}

impl KeyUses {
    pub fn new(history: Arc<History>) -> Arc<Self> {
        Arc::new(Self { history, latest: Mutex::default() })
    }

    pub fn note(&self, space: &SpaceId, key: &KeyId) {
        let now = Use { minute: this_minute(), is_stored: false };
        let mut latest = self.latest.lock();
        let known = latest.entry((space.clone(), key.clone())).or_insert(now);
        if known.minute < now.minute {
            *known = now;
        }
    }

    pub async fn flush(&self) -> history::Result<()> {
        let unstored = |((space, key), used): (&(SpaceId, KeyId), &Use)| {
            (!used.is_stored).then(|| (space.clone(), key.clone(), used.minute))
        };
        let uses = Vec::from_iter(self.latest.lock().iter().filter_map(unstored));
        if uses.is_empty() {
            return Ok(());
        }
        self.history.note_key_uses(&uses).await?;
        let mut latest = self.latest.lock();
        for (space, key, minute) in uses {
            latest.entry((space, key)).and_modify(|used| used.is_stored |= used.minute == minute);
        }
        let now = this_minute();
        latest.retain(|_, used| !used.is_stored || used.minute == now);
        Ok(())
    }
}
