//! The connections whose ends have been handed to user actors, and are not yet in the live store.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use crate::{presence::ConnectionId, time::Time};

#[derive(Clone, Default)]
pub struct PendingEnds(Arc<Mutex<BTreeMap<ConnectionId, Time>>>);

/// Travels with the job, and takes its end off the list when it is dropped.
pub struct PendingEnd(PendingEnds, ConnectionId);

impl PendingEnds {
    /// `None` if the connection has an earlier end waiting already.
    pub fn add(&self, connection: ConnectionId, ended_at: Time) -> Option<PendingEnd> {
        let mut ends = self.0.lock();
        (!ends.contains_key(&connection)).then(|| {
            ends.insert(connection, ended_at);
            PendingEnd(self.clone(), connection)
        })
    }

    pub fn before(&self, time: Time) -> BTreeMap<ConnectionId, Time> {
        self.0.lock().iter().filter(|(_, at)| **at < time).map(|(connection, at)| (*connection, *at)).collect()
    }
}

impl Drop for PendingEnd {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
