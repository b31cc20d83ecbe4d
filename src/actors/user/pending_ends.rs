//! The connections whose ends have been handed to user actors, and may not be in history yet.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use crate::{presence::ConnectionId, time::Time};

type Ends = BTreeMap<ConnectionId, Time>;

#[derive(Clone, Default)]
pub struct PendingEnds(Arc<Mutex<Lists>>);

#[derive(Default)]
struct Lists {
    /// Not yet in the live store.
    waiting: Ends,
    /// In the live store. They are kept only once someone has asked for them.
    committed: Option<Ends>,
}

/// Travels with the job, and marks its end as committed when it is dropped.
pub struct PendingEnd(PendingEnds, ConnectionId);

impl PendingEnds {
    /// `None` if the connection has an earlier end waiting already.
    pub fn add(&self, connection: ConnectionId, ended_at: Time) -> Option<PendingEnd> {
        let waiting = &mut self.0.lock().waiting;
        (!waiting.contains_key(&connection)).then(|| {
            waiting.insert(connection, ended_at);
            PendingEnd(self.clone(), connection)
        })
    }

    pub fn waiting_since_before(&self, time: Time) -> Ends {
        self.0.lock().waiting.iter().filter(|(_, at)| **at < time).map(|(connection, at)| (*connection, *at)).collect()
    }

    /// Those that have been committed since the last call.
    pub fn take_committed(&self) -> Ends {
        self.0.lock().committed.replace(Ends::new()).unwrap_or_default()
    }
}

impl Drop for PendingEnd {
    fn drop(&mut self) {
        let Lists { waiting, committed } = &mut *self.0.0.lock();
        if let Some((end, committed)) = waiting.remove_entry(&self.1).zip(committed.as_mut()) {
            committed.extend([end]);
        }
    }
}
