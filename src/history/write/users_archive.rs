//! Implements [`Archive`] for users: writes their changes, and reads back what the actors need to recover.

use std::collections::BTreeMap;

use async_trait::async_trait;
use rollcall_entity::{node, period, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, sea_query::Expr};

use super::archive::{Archive, StoredUser, WRITE_TIMEOUT};
use crate::{
    directory::{Key, SpaceId, UserId},
    history::{
        db::{
            database::History,
            error::{Error, Result},
            sql::{CHUNK, among},
            values::{end_of, from_json, key_of, parse},
        },
        directory::user_rows,
        query::open,
    },
    ledger::Entry,
    presence::{End, NodeId, OpenPeriod, PeriodId, Record},
    time::Time,
};

#[async_trait]
impl Archive for History {
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let written = tokio::time::timeout(WRITE_TIMEOUT, self.write_entries(entries)).await;
        let written = written.unwrap_or_else(|_| Err(Error::Away("a write timed out".into())));
        self.set_reachable(!matches!(written, Err(Error::Away(_))));
        written
    }

    async fn find(&self, space: &SpaceId, users: &[UserId]) -> Result<BTreeMap<UserId, StoredUser>> {
        if !self.is_reachable() {
            return Err(Error::Away("its last write failed".into()));
        }
        let read = |model: &user::Model| -> Result<StoredUser> {
            let record = model.record.as_deref().map(from_json).transpose()?;
            Ok(StoredUser { profile: user_rows::profile_of(model)?, record })
        };
        // Skip a corrupt row, so that it does not fail the lookup of the other users.
        let readable = |(user, model): (UserId, user::Model)| {
            let stored = read(&model).inspect_err(|error| tracing::warn!(user = ?&*user, "{error}")).ok()?;
            Some((user, stored))
        };
        Ok(user_rows::load(&self.lookup, space, users).await?.into_iter().filter_map(readable).collect())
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

/// Implements [`Archive::ends`] for a table of periods or of visits.
pub async fn ends_in<E: EntityTrait>(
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
