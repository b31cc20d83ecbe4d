//! Implements [`Archive`] for visitors. A batch needs the same few statements however many spaces it touches.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use async_trait::async_trait;
use rollcall_entity::{OPEN, view, visit, visitor};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::{
    rows::{extent, view_model, view_of, visit_model, visit_of},
    stale_days::{self, calendars},
    store::Sites,
};
use crate::{
    clock::Clock,
    directory::{Key, SpaceId},
    history::{
        db::{
            database::WriteTransaction,
            error::{Error, Result},
            per_user::rows_from,
            sql::{CHUNK, among, in_any_space, upsert},
            values::{from_json, key_of, to_json},
        },
        directory::tombstones,
        partitions::rows::upsert_detail,
        write::{
            archive::{Archive, StoredUser, WRITE_TIMEOUT},
            stale_curves::{self, Counted, affected_range},
            users_archive::{ends_in, readable_record},
        },
    },
    ledger::{Entry, Timeline, UserPlan, Versioned, WritePlan},
    presence::{End, NodeId, OpenPeriod, PeriodId, Record},
    time::{Calendar, Time, WRONG_CLOCK},
};

#[async_trait]
impl Archive for Sites {
    /// Ignores signs of life: the users' engine writes the node's, and both engines read it.
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        for part in entries.chunks(CHUNK).map(WritePlan::of).filter(|plan| !plan.users.is_empty()) {
            let written = tokio::time::timeout(WRITE_TIMEOUT, self.write_plans(part.users)).await;
            written.unwrap_or_else(|_| Err(Error::Away("a write timed out".into())))?;
        }
        Ok(())
    }

    async fn sync(&self) -> Result<()> {
        self.history.sync_to_disk().await
    }

    async fn find(&self, keys: &[Key]) -> Result<BTreeMap<Key, StoredUser>> {
        if !self.history.is_readable() {
            return Err(Error::Away("it does not answer".into()));
        }
        let columns = [visitor::Column::Space, visitor::Column::Id, visitor::Column::RecordVersion];
        let wanted = Vec::from_iter(keys.iter().map(|key| (&*key.space, &*key.user, i64::MIN)));
        let stored_user = |row: &visitor::Model| {
            let record = readable_record(&row.space, &row.id, &row.record);
            (key_of(&row.space, &row.id), StoredUser { record, ..StoredUser::default() })
        };
        Ok(rows_from::<visitor::Entity>(&self.history.public, columns, &wanted)
            .await?
            .iter()
            .map(stored_user)
            .collect())
    }

    /// Unlike users, visitors who left recently are not counted anywhere. So this returns only those who are online,
    /// and those whom a wrong clock left in the future.
    async fn wakeful(&self, _: Time) -> Result<Vec<(Key, Record)>> {
        let ahead = visitor::Column::DormantSince.gt((Clock::wall() + WRONG_CLOCK).0);
        let found = visitor::Entity::find().filter(ahead).all(&self.history.reader).await?;
        let read = |row: visitor::Model| {
            Some((key_of(&row.space, &row.id), readable_record(&row.space, &row.id, &row.record)?))
        };
        Ok(found.into_iter().filter_map(read).collect())
    }

    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>> {
        let visits = visit::Entity::find().filter(in_any_space(visit::Column::Space));
        let open = |model: &visit::Model| {
            let (Versioned { row, .. }, mut spans) = visit_of(model)?;
            let span = spans.pop().map(|span| (span.started_at, span.kind));
            Ok((key_of(&model.space, &model.visitor), OpenPeriod { id: row.id, started_at: row.started_at, span }))
        };
        visits.filter(visit::Column::EndedAt.eq(OPEN)).all(&self.history.reader).await?.iter().map(open).collect()
    }

    async fn ends(&self, visits: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>> {
        ends_in::<visit::Entity>(&self.history.reader, visit::Column::Id, visits).await
    }

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, Time>> {
        self.history.signs_of_life().await
    }
}

impl Sites {
    async fn write_plans(&self, mut plans: Vec<UserPlan<'_>>) -> Result<()> {
        let transaction = self.history.begin_unsynced_write().await?;
        let calendars = calendars(&*transaction, plans.iter().map(|plan| &plan.key.space).collect()).await?;
        // Drop the changes of a space that has been erased, because a visitor must never create a space.
        plans.retain(|plan| calendars.contains_key(&plan.key.space));
        // The space may have been erased and created again.
        let tombstones =
            tombstones::load(&*transaction, Vec::from_iter(calendars.keys().map(|space| (space, None)))).await?;
        tombstones::drop_erased(&mut plans, &tombstones);
        if !plans.is_empty() {
            let latest = write_records(&*transaction, &plans).await?;
            write_rows(&transaction, &plans, &latest, &calendars).await?;
        }
        transaction.commit().await
    }
}

/// Stores and returns each visitor's latest record.
async fn write_records(db: &impl ConnectionTrait, plans: &[UserPlan<'_>]) -> Result<BTreeMap<Key, Arc<Record>>> {
    let ids = among(visitor::Column::Id, &Vec::from_iter(plans.iter().map(|plan| &plan.key.user)));
    let stored = visitor::Entity::find().filter(ids).all(db).await?;
    let stored = HashMap::<_, _>::from_iter(stored.iter().map(|row| (key_of(&row.space, &row.id), row)));
    let latest_of = |plan: &UserPlan<'_>| {
        let newer = stored.get(plan.key).filter(|row| !plan.supersedes(row.record_version.cast_unsigned()));
        (plan.key.clone(), newer.and_then(|row| from_json(&row.record).ok()).unwrap_or_else(|| plan.record().clone()))
    };
    let latest = BTreeMap::from_iter(plans.iter().map(latest_of));
    let rows = latest.iter().map(|(key, record)| visitor::Model {
        id: key.user.to_string(),
        space: key.space.to_string(),
        record_version: record.version.cast_signed(),
        dormant_since: if record.is_online() { OPEN } else { record.changed_at.0 },
        record: to_json(record),
    });
    upsert::<visitor::Entity>(db, rows.collect()).await?;
    Ok(latest)
}

async fn write_rows(
    transaction: &WriteTransaction<'_>,
    plans: &[UserPlan<'_>],
    latest: &BTreeMap<Key, Arc<Record>>,
    calendars: &BTreeMap<SpaceId, Calendar>,
) -> Result<()> {
    let db = &**transaction;
    let Some(since) = plans.iter().filter_map(|plan| Some(plan.extent()?.start)).min() else { return Ok(()) };
    let with_rows = plans.iter().filter(|plan| plan.extent().is_some());
    let mut timelines: BTreeMap<&Key, Timeline> = with_rows.map(|plan| (plan.key, Timeline::default())).collect();
    let visitors = Vec::from_iter(timelines.keys().map(|key| &key.user));

    let visits = visit::Entity::find()
        .filter(among(visit::Column::Visitor, &visitors))
        .filter(visit::Column::EndedAt.gte(since.0));
    let views =
        view::Entity::find().filter(among(view::Column::Visitor, &visitors)).filter(view::Column::EndedAt.gte(since.0));
    let stored_visits: HashMap<_, _> =
        visits.all(db).await?.into_iter().map(|model| (model.id.clone(), model)).collect();
    let stored_views: HashMap<_, _> = views.all(db).await?.into_iter().map(|model| (model.id.clone(), model)).collect();
    for model in stored_visits.values() {
        if let Some(timeline) = timelines.get_mut(&key_of(&model.space, &model.visitor)) {
            let (visit, spans) = visit_of(model)?;
            timeline.periods.insert(visit.row.id, visit);
            timeline.spans.extend(spans.into_iter().map(|span| (span.started_at, span)));
        }
    }
    for model in stored_views.values() {
        if let Some(timeline) = timelines.get_mut(&key_of(&model.space, &model.visitor)) {
            let view = view_of(model)?;
            timeline.sessions.insert(view.row.id, view);
        }
    }
    for plan in plans {
        if let Some(timeline) = timelines.get_mut(plan.key) {
            plan.edit_rows(timeline, &latest[plan.key]);
        }
    }

    let (mut visits, mut views) = (Vec::new(), Vec::new());
    let (mut online, mut summed) = (Vec::<(&SpaceId, Range<Time>)>::new(), Vec::new());
    for (key, timeline) in &timelines {
        for after in timeline.periods.values().map(|visit| visit_model(key, visit, timeline)) {
            let before = stored_visits.get(&after.id);
            if before != Some(&after) {
                let whole = extent(after.started_at, after.ended_at);
                let affected = affected_range(
                    before.map(|before| extent(before.started_at, before.ended_at)),
                    Some(whole.clone()),
                );
                online.extend(affected.iter().map(|affected| (&key.space, affected.clone())));
                summed.extend(affected.into_iter().chain([whole]).map(|range| (&key.space, range)));
                visits.push(after);
            }
        }
        for after in timeline.sessions.values().map(|view| view_model(key, view)) {
            let before = stored_views.get(&after.id);
            if before != Some(&after) {
                let before = before.map(|before| extent(before.started_at, before.ended_at));
                summed.extend(
                    affected_range(before, Some(extent(after.started_at, after.ended_at)))
                        .map(|affected| (&key.space, affected)),
                );
                views.push(after);
            }
        }
    }
    upsert_detail::<visit::Entity>(transaction, visits).await?;
    upsert_detail::<view::Entity>(transaction, views).await?;
    stale_curves::mark(db, Counted::Visitors, &online).await?;
    stale_days::mark(db, calendars, &summed).await
}
