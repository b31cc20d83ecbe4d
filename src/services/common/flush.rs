//! Lets a caller read their own write from history.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use crate::{actors::persistence::Persistence, history::History};

const WAIT_AT_MOST: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Flusher {
    pub persistence: Persistence,
    pub history: Arc<History>,
}

impl Flusher {
    /// For a change to presence, which has taken effect whether or not history can show it yet. So this never fails,
    /// and does not wait while the database is away.
    pub async fn flush_if_quick(&self) {
        if self.history.is_writable() {
            _ = timeout(WAIT_AT_MOST, self.persistence.flush()).await;
        }
    }

    /// As [`Self::flush_if_quick`], for what an admin or a supervisor has done: it also survives a power cut.
    pub async fn sync_if_quick(&self) {
        self.flush_if_quick().await;
        if self.history.is_writable() {
            _ = timeout(WAIT_AT_MOST, self.history.sync_to_disk()).await;
        }
    }
}
