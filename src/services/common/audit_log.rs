//! Writes the audit entries of what has no transaction to share: changes to presence, notices and exports.
//!
//! Those must work while the database is away, so their entries wait in memory until it is back.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::timeout;

use super::error::{Error, Result};
use crate::{
    history::{self, AuditEntry, History},
    time::Stamp,
    work_pools::to_the_end,
};

/// At most about 50 MB.
const MOST_WAITING: usize = 50_000;
const WRITTEN_AT_ONCE: usize = 1024;
const WAIT_AT_MOST: Duration = Duration::from_secs(1);

pub struct AuditLog {
    history: Arc<History>,
    waiting: Mutex<VecDeque<AuditEntry>>,
    /// Held by whoever writes. Entries that arrive meanwhile share the next transaction.
    writing: tokio::sync::Mutex<()>,
}

impl AuditLog {
    pub fn new(history: Arc<History>) -> Arc<Self> {
        Arc::new(Self { history, waiting: Mutex::default(), writing: Default::default() })
    }

    /// To be called before the change, so that none is made whose entry could not be kept.
    pub fn check_room(&self) -> Result<()> {
        let is_full = self.waiting.lock().len() >= MOST_WAITING;
        if is_full {
            Err(Error::History(history::Error::Away("too many audit entries are waiting".into())))
        } else {
            Ok(())
        }
    }

    /// Returns once the entry is stored, unless that would take long.
    pub async fn note(self: &Arc<Self>, entry: AuditEntry) {
        self.waiting.lock().push_back(entry);
        if self.history.is_writable() {
            let log = self.clone();
            _ = timeout(WAIT_AT_MOST, to_the_end(async move { log.flush().await })).await;
        }
    }

    /// For a stop while the database is away.
    pub fn log_unwritten(&self) {
        for AuditEntry { space, at, actor, action, target, .. } in self.waiting.lock().iter() {
            let (space, at, kind, actor) = (&**space, Stamp(*at), actor.kind, &actor.id);
            tracing::error!(?space, %at, ?kind, ?actor, action, ?target, "the database has not taken this audit entry");
        }
    }

    pub async fn flush(&self) -> Result<()> {
        if self.waiting.lock().is_empty() {
            return Ok(());
        }
        let _turn = self.writing.lock().await;
        let mut left = self.waiting.lock().len();
        while left > 0 {
            let count = left.min(WRITTEN_AT_ONCE);
            let entries = self.waiting.lock().iter().take(count).cloned().collect();
            self.history.audit(entries).await?;
            self.waiting.lock().drain(..count);
            left -= count;
        }
        Ok(())
    }
}
