//! What the actors need of history.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;

use crate::{
    directory::{Key, Profile, SpaceId, UserId},
    history::db::error::Result,
    ledger::Entry,
    presence::{End, NodeId, OpenPeriod, PeriodId, Record},
    time::Time,
};

/// A connection that hangs must not hold the queue for ever.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(15);

/// What is stored about a user.
#[derive(Clone, Debug, Default)]
pub struct StoredUser {
    pub profile: Profile,
    pub record: Option<Record>,
}

#[async_trait]
pub trait Archive: Send + Sync {
    /// Writes all of the entries or none. Repeating or reordering entries is harmless.
    async fn write(&self, entries: &[Entry]) -> Result<()>;

    /// Those of `users` that are known. Fails at once while the database is known to be away.
    async fn find(&self, space: &SpaceId, users: &[UserId]) -> Result<BTreeMap<UserId, StoredUser>>;

    /// The records that are not dormant, or have been so only from `since` on.
    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>>;

    /// The open period of each user who has one.
    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>>;

    /// The ends of those of `periods` that have one.
    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>>;

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, Time>>;
}
