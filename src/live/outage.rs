//! Remembers the latest outage of a shared live store.
//!
//! After an outage the store may have lost data, so until it has been reconciled with history, a missing or old record
//! is not taken to mean that its user has left.

use std::{sync::Arc, time::Duration};

use parking_lot::RwLock;

use super::store::Store;
use crate::{clock::Clock, time::Time};

/// Once one node has the store back, the others have it too, and have noticed what it lost, within about this time.
pub const OTHERS_FOLLOW: Duration = Duration::from_secs(1);

const RESTORED_WITHIN: Duration = Duration::from_millis(3500);

#[derive(Clone, Copy)]
struct StoreOutage {
    /// When the store was last known to have all its data.
    since: Time,
    /// When every node should have it back; `Time::NEVER` while this one has not.
    until: Time,
    /// From when this node was running and could not reach the store, if it ever was.
    cut_off_at: Option<Time>,
    reconciled: bool,
}

pub struct OutageTracker {
    clock: Arc<Clock>,
    store: Arc<dyn Store>,
    latest: RwLock<Option<StoreOutage>>,
}

impl OutageTracker {
    pub fn new(clock: Arc<Clock>, store: Arc<dyn Store>) -> Self {
        Self { clock, store, latest: RwLock::default() }
    }

    /// A failed command counts as an outage at once, before the next renewal of the lease has reported it.
    fn current(&self) -> Option<StoreOutage> {
        let noted = *self.latest.read();
        match noted {
            Some(StoreOutage { reconciled: false, .. }) => noted,
            _ if self.store.is_disturbed() => {
                Some(StoreOutage { since: self.clock.now(), until: Time::NEVER, cut_off_at: None, reconciled: false })
            }
            _ => noted,
        }
    }

    /// From when and until when the store may have missed or forgotten what clients said.
    pub fn blind(&self) -> Option<(Time, Time)> {
        self.current().map(|outage| (outage.since, outage.until))
    }

    /// When the store was last known to be whole, for as long as it may still lack what it had then.
    pub fn unreconciled_since(&self) -> Option<Time> {
        self.current().filter(|outage| !outage.reconciled).map(|outage| outage.since)
    }

    /// Waits until a store that has just come back is restored, since it may list users who have left or were erased.
    /// If that needs a database that is away too, it gives up.
    pub async fn until_restored(&self) {
        let restoring = |outage: StoreOutage| {
            !outage.reconciled && outage.until != Time::NEVER && self.clock.now() < outage.until + RESTORED_WITHIN
        };
        while self.current().is_some_and(restoring) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Whether the store answers, and has all its records.
    pub fn is_restored(&self) -> bool {
        self.current().is_none_or(|outage| outage.reconciled)
    }

    /// Whether the store has had all its records, without a break, since before `time`.
    pub fn is_whole_since(&self, time: Time) -> bool {
        self.current().is_none_or(|outage| outage.reconciled && outage.until < time)
    }

    /// When this node lost the store, for as long as other nodes may have given up sockets that it was still serving.
    pub fn cut_off_at(&self) -> Option<Time> {
        self.current().filter(|outage| !outage.reconciled)?.cut_off_at
    }

    /// Starts an outage, or extends the latest one if the store has not been whole since.
    pub fn note_outage(&self, whole_at: Time, store_is_back: bool) {
        let mut latest = self.latest.write();
        let since = latest.filter(|outage| outage.until >= whole_at).map_or(whole_at, |outage| outage.since);
        let until = if store_is_back { self.clock.now() + OTHERS_FOLLOW } else { Time::NEVER };
        let earlier = latest.filter(|outage| !outage.reconciled).and_then(|outage| outage.cut_off_at);
        let cut_off_at = earlier.or((!store_is_back).then(|| self.clock.now()));
        *latest = Some(StoreOutage { since, until, cut_off_at, reconciled: false });
    }

    pub fn note_reconciled(&self) {
        self.latest.write().iter_mut().for_each(|outage| outage.reconciled = outage.until != Time::NEVER);
    }
}
