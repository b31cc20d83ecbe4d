//! What the actors need of history.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use rollcall_entity::{node, period, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, sea_query::Expr};
use serde::{Deserialize, Serialize};

use super::{
    Error, History, Result, open,
    rows::{end_of, from_json, key_of, parse},
    sql::{CHUNK, among},
    users,
};
use crate::presence::{Change, End, Key, NodeId, OpenPeriod, PeriodId, Profile, Record, SpaceId, Time, UserId};

/// A connection that hangs must not hold the queue for ever.
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(15);

/// One thing to write. Its JSON form is a line of the spool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Change(Arc<Change>),
    Alive { node: NodeId, at: Time },
}

/// What is stored about a user.
#[derive(Clone, Debug, Default)]
pub struct Filed {
    pub profile: Profile,
    pub record: Option<Record>,
}

#[async_trait]
pub trait Archive: Send + Sync {
    /// Writes all of the entries or none. Repeating or reordering entries is harmless.
    async fn write(&self, entries: &[Entry]) -> Result<()>;

    /// Those of `users` that are known. Fails at once while the database is known to be away.
    async fn find(&self, space: &SpaceId, users: &[UserId]) -> Result<BTreeMap<UserId, Filed>>;

    /// The records that are not dormant, or have been so only from `since` on.
    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>>;

    /// The open period of each user who has one.
    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>>;

    /// The ends of those of `periods` that have one.
    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>>;

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, Time>>;
}

#[async_trait]
impl Archive for History {
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let written = tokio::time::timeout(WRITE_TIMEOUT, self.write_entries(entries)).await;
        let written = written.unwrap_or_else(|_| Err(Error::Away("a write timed out".into())));
        self.set_reachable(!matches!(written, Err(Error::Away(_))));
        written
    }

    async fn find(&self, space: &SpaceId, users: &[UserId]) -> Result<BTreeMap<UserId, Filed>> {
        if !self.is_reachable() {
            return Err(Error::Away("its last write failed".into()));
        }
        let read = |model: &user::Model| -> Result<Filed> {
            let record = model.record.as_deref().map(from_json).transpose()?;
            Ok(Filed { profile: users::profile_of(model)?, record })
        };
        // One damaged row must not cost the others theirs.
        let readable = |(user, model): (UserId, user::Model)| {
            let filed = read(&model).inspect_err(|error| tracing::warn!(user = ?&*user, "{error}")).ok()?;
            Some((user, filed))
        };
        Ok(users::load(&self.lookup, space, users).await?.into_iter().filter_map(readable).collect())
    }

    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>> {
        let found = user::Entity::find().filter(user::Column::DormantSince.gte(since.0)).all(&self.reader).await?;
        let read = |model: &user::Model, record| Ok((key_of(&model.space, &model.id), from_json(record)?));
        found.iter().filter_map(|model| Some(read(model, model.record.as_deref()?))).collect()
    }

    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>> {
        open::open_periods(&self.reader).await
    }

    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>> {
        ends_in::<period::Entity>(&self.reader, period::Column::Id, periods).await
    }

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, Time>> {
        let nodes = node::Entity::find().all(&self.lookup).await?;
        nodes.iter().map(|node| Ok((parse(&node.id)?, Time(node.alive_at)))).collect()
    }
}

/// The ends of these rows in a table of periods or visits.
pub(super) async fn ends_in<E: EntityTrait>(
    db: &impl ConnectionTrait,
    id: E::Column,
    periods: &[PeriodId],
) -> Result<BTreeMap<PeriodId, End>> {
    let mut ends = BTreeMap::new();
    for some in periods.chunks(CHUNK) {
        let rows = E::find().select_only().column(id).exprs(["ended_at", "end_reason"].map(Expr::col));
        for (id, at, reason) in
            rows.filter(among(id, some)).into_tuple::<(String, i64, Option<String>)>().all(db).await?
        {
            if let Some(end) = end_of(at, reason.as_deref())? {
                ends.insert(parse(&id)?, end);
            }
        }
    }
    Ok(ends)
}
