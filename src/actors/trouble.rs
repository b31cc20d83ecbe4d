//! The latest trouble with a shared live store. Until it is mended, what the store says is not taken on trust.

use std::time::Duration;

use super::engine::Engine;
use crate::time::Time;

/// Once one node has the store back, the others have it, and have noticed what it lost, within about this time.
pub(super) const OTHERS_FOLLOW: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct StoreOutage {
    /// When the store was last known to be whole.
    since: Time,
    /// When every node should have it back; `Time::NEVER` while this one has not.
    until: Time,
    /// From when this node was running and could not reach the store, if it ever was.
    cut_off_at: Option<Time>,
    reconciled: bool,
}

impl Engine {
    fn trouble(&self) -> Option<StoreOutage> {
        let noted = *self.trouble.read();
        match noted {
            Some(StoreOutage { reconciled: false, .. }) => noted,
            _ if self.store.is_disturbed() => {
                Some(StoreOutage { since: self.clock.now(), until: Time::NEVER, cut_off_at: None, reconciled: false })
            }
            _ => noted,
        }
    }

    /// When the store may have missed or forgotten what clients said.
    pub(super) fn blind(&self) -> Option<(Time, Time)> {
        self.trouble().map(|trouble| (trouble.since, trouble.until))
    }

    /// While the store may lack what it once had: when it was last known to be whole.
    pub(super) fn troubled_since(&self) -> Option<Time> {
        self.trouble().filter(|trouble| !trouble.reconciled).map(|trouble| trouble.since)
    }

    /// While other nodes may have given up sockets that this one was serving all along: since when.
    pub(super) fn cut_off_at(&self) -> Option<Time> {
        self.trouble().filter(|trouble| !trouble.reconciled)?.cut_off_at
    }

    pub(super) fn note_trouble(&self, whole_at: Time, store_is_back: bool) {
        let mut trouble = self.trouble.write();
        let since = trouble.filter(|trouble| trouble.until >= whole_at).map_or(whole_at, |trouble| trouble.since);
        let until = if store_is_back { self.clock.now() + OTHERS_FOLLOW } else { Time::NEVER };
        let earlier = trouble.filter(|trouble| !trouble.reconciled).and_then(|trouble| trouble.cut_off_at);
        let cut_off_at = earlier.or((!store_is_back).then(|| self.clock.now()));
        *trouble = Some(StoreOutage { since, until, cut_off_at, reconciled: false });
    }

    pub(super) fn note_reconciled(&self) {
        self.trouble.write().iter_mut().for_each(|trouble| trouble.reconciled = trouble.until != Time::NEVER);
    }
}
