//! Implements [`Archive`] for users: writes their changes, and reads back what the actors need to recover.

use std::collections::BTreeMap;

use async_trait::async_trait;
use rollcall_entity::{node, period, unsaved, user};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, sea_query::Expr};

use super::{
    archive::{Archive, StoredUser, WRITE_TIMEOUT},
    batch::NODES_KEPT,
};
use crate::{
    directory::Key,
    history::{
        assignments::{rows::assignment_of, write::of_offers},
        db::{
            database::History,
            error::{Error, Result},
            sql::{CHUNK, among, upsert},
            values::{end_of, from_json, key_of, parse, to_json},
        },
        directory::user_rows,
        query::open,
    },
    ledger::{Entry, SignOfLife},
    presence::{Assignment, End, NodeId, OfferId, OpenPeriod, PeriodId, Record, Unsaved},
    time::Time,
};

#[async_trait]
impl Archive for History {
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let written = tokio::time::timeout(WRITE_TIMEOUT, self.write_entries(entries)).await;
        let written = written.unwrap_or_else(|_| {
            self.guard.interrupt();
            Err(Error::Away("a write timed out".into()))
        });
        self.note_batch(&written).await;
        written
    }

    async fn sync(&self) -> Result<()> {
        self.sync_to_disk().await
    }

    async fn find(&self, keys: &[Key]) -> Result<BTreeMap<Key, StoredUser>> {
        if !self.is_readable() {
            return Err(Error::Away("it does not answer".into()));
        }
        let keys = Vec::from_iter(keys);
        let mut rows = user_rows::load_keys(&self.lookup, &keys).await?;
        let (tombstones, mut found) = (self.tombstones(&keys).await?, BTreeMap::new());
        for key @ Key { space, user } in keys {
            let (row, erased_version) = (rows.remove(key), tombstones.of(space, user).map(|erased| erased.version));
            if row.is_some() || erased_version.is_some() {
                let profile = row.as_ref().and_then(|row| user_rows::profile_of(row).ok()).unwrap_or_default();
                let record = row.and_then(|row| readable_record(space, user, &row.record?));
                found.entry(key.clone()).or_insert(StoredUser { profile, record, erased_version });
            }
        }
        Ok(found)
    }

    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>> {
        let found = user::Entity::find().filter(user::Column::DormantSince.gte(since.0)).all(&self.reader).await?;
        let read =
            |row: user::Model| Some((key_of(&row.space, &row.id), readable_record(&row.space, &row.id, &row.record?)?));
        Ok(found.into_iter().filter_map(read).collect())
    }

    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>> {
        open::open_periods(&self.reader).await
    }

    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>> {
        ends_in::<period::Entity>(&self.reader, period::Column::Id, periods).await
    }

    async fn ended_assignments(&self, offers: &[OfferId]) -> Result<Vec<Assignment>> {
        let rows = of_offers(&self.reader, offers).await?;
        rows.iter().filter(|row| row.end_reason.is_some()).map(|row| Ok(assignment_of(row)?.1)).collect()
    }

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, SignOfLife>> {
        let nodes = node::Entity::find().all(&self.lookup).await?;
        let sign =
            |node: &node::Model| SignOfLife { at: Time(node.alive_at), watched_until: node.watched_until.map(Time) };
        Ok(nodes.iter().filter_map(|node| Some((node.id.parse().ok()?, sign(node)))).collect())
    }

    async fn note_unsaved(&self, node: NodeId, facts: &Unsaved, now: Time) -> Result<()> {
        let transaction = self.begin_write().await?;
        let replaced = Condition::any()
            .add(unsaved::Column::Node.eq(node.to_string()))
            .add(unsaved::Column::NotedAt.lt((now - NODES_KEPT).0));
        unsaved::Entity::delete_many().filter(replaced).exec(&*transaction).await?;
        if *facts != Unsaved::default() {
            let row = unsaved::Model { node: node.to_string(), noted_at: now.0, facts: to_json(facts) };
            upsert::<unsaved::Entity>(&*transaction, vec![row]).await?;
        }
        transaction.commit().await
    }

    async fn unsaved(&self) -> Result<BTreeMap<NodeId, Unsaved>> {
        let rows = unsaved::Entity::find().all(&self.lookup).await?;
        rows.iter().map(|row| Ok((parse(&row.node)?, from_json(&row.facts)?))).collect()
    }
}

/// A damaged record counts as missing, so that it harms no other. Its user's next change replaces it.
pub fn readable_record(space: &str, user: &str, json: &str) -> Option<Record> {
    from_json(json).inspect_err(|error| tracing::warn!(?space, ?user, "a stored record is ignored: {error}")).ok()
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
