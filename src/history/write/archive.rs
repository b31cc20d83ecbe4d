//! The interface through which the actors write and read history. It is implemented by `History` for users, by `Sites`
//! for visitors, and in memory by the simulator.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;

use crate::{
    directory::{Key, Profile},
    history::db::error::Result,
    ledger::{Entry, SignOfLife},
    presence::{Assignment, End, NodeId, OfferId, OpenPeriod, PeriodId, Record, Unsaved},
    time::Time,
};

/// The limit on one write, so that a hung connection cannot block the queue of changes for ever.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(15);

/// What is stored about a user.
#[derive(Clone, Debug, Default)]
pub struct StoredUser {
    pub profile: Profile,
    pub record: Option<Record>,
    /// The version of the user's tombstone, if they were ever erased.
    pub erased_version: Option<u64>,
}

#[async_trait]
pub trait Archive: Send + Sync {
    /// Writes entries. Repeating or reordering them is harmless, so after an error the caller can retry them all.
    /// Users' entries are written in one transaction; visitors' may take several.
    async fn write(&self, entries: &[Entry]) -> Result<()>;

    /// Makes all that has been written survive a power cut.
    async fn sync(&self) -> Result<()> {
        Ok(())
    }

    /// Looks up users, and leaves out unknown ones. Fails immediately while the database is known to be down.
    async fn find(&self, keys: &[Key]) -> Result<BTreeMap<Key, StoredUser>>;

    /// The records that are not [dormant](Record::is_dormant), and those that became dormant at `since` or later. A
    /// damaged record is left out.
    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>>;

    /// The open period of each user who has one.
    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>>;

    /// The end of each of `periods` that is stored as ended.
    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>>;

    /// Those of `offers` that are stored as ended. Visitors have none.
    async fn ended_assignments(&self, _offers: &[OfferId]) -> Result<Vec<Assignment>> {
        Ok(Vec::new())
    }

    /// What each node last recorded.
    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, SignOfLife>>;

    /// Replaces what `node` has not been able to tell the live store. It is not kept for visitors.
    async fn note_unsaved(&self, _node: NodeId, _unsaved: &Unsaved, _now: Time) -> Result<()> {
        Ok(())
    }

    async fn unsaved(&self) -> Result<BTreeMap<NodeId, Unsaved>> {
        Ok(BTreeMap::new())
    }
}
