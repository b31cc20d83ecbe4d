//! Implements [`Archive`] for visitors. A batch needs the same few statements however many spaces it touches.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use async_trait::async_trait;
use rollcall_entity::{OPEN, view, visit};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    records::{self, Packer, RECORDS_KEPT},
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
            sql::{CHUNK, among, in_any_space},
            values::key_of,
        },
        directory::tombstones,
        partitions::rows::upsert_detail,
        write::{
            archive::{Archive, StoredUser, WRITE_TIMEOUT},
            stale_curves::{self, Counted, affected_range},
            users_archive::ends_in,
        },
    },
    ledger::{Entry, SignOfLife, Timeline, UserPlan, Versioned, WritePlan},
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
        let (db, mut records) = (&self.history.public, HashMap::new());
        for some in keys.chunks(CHUNK) {
            let recent = visit::Entity::find()
                .filter(among(visit::Column::Visitor, &Vec::from_iter(some.iter().map(|key| &key.user))))
                .filter(visit::Column::EndedAt.gte((Clock::wall() - RECORDS_KEPT).0));
            // Another space may have a visitor with the same id.
            records.extend(records::newest(&recent.all(db).await?).into_iter().filter(|(key, _)| some.contains(key)));
        }
        records::add_pages(db, &mut records).await?;
        let stored_user = |(key, record)| (key, StoredUser { record: Some(record), ..StoredUser::default() });
        Ok(records.into_iter().map(stored_user).collect())
    }

    /// Unlike users, visitors who left recently are not counted anywhere. So this returns only those who are online,
    /// and those whom a wrong clock left in the future.
    async fn wakeful(&self, _: Time) -> Result<Vec<(Key, Record)>> {
        let (db, ahead) = (&self.history.snapshot().await?, Clock::wall() + WRONG_CLOCK);
        let visits = visit::Entity::find().filter(in_any_space(visit::Column::Space));
        let mut records = records::newest(&visits.filter(visit::Column::EndedAt.gt(ahead.0)).all(db).await?);
        records.retain(|_, record| record.is_online() || record.changed_at > ahead);
        records::add_pages(db, &mut records).await?;
        Ok(records.into_iter().collect())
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

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, SignOfLife>> {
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
            write_rows(&transaction, &plans, &calendars).await?;
        }
        transaction.commit().await
    }
}

/// The start of the earliest visit that a plan's rows or its record belong to.
fn touched_since(plan: &UserPlan<'_>) -> Time {
    let record = plan.record();
    let of_record = record.online_since().or(record.last_seen()).unwrap_or(record.changed_at);
    plan.extent().map_or(of_record, |extent| extent.start.min(of_record))
}

/// The visit whose row keeps `record`: the one that it has open, or else the one that was ended last.
fn home_of(record: &Record, timeline: &Timeline) -> Option<PeriodId> {
    let ended_last = timeline.periods.values().max_by_key(|visit| (visit.version, visit.row.started_at));
    record.period_id().filter(|id| timeline.periods.contains_key(id)).or(ended_last.map(|visit| visit.row.id))
}

async fn write_rows(
    transaction: &WriteTransaction<'_>,
    plans: &[UserPlan<'_>],
    calendars: &BTreeMap<SpaceId, Calendar>,
) -> Result<()> {
    let db = &**transaction;
    let Some(since) = plans.iter().map(touched_since).min() else { return Ok(()) };
    let mut timelines: BTreeMap<&Key, Timeline> = plans.iter().map(|plan| (plan.key, Timeline::default())).collect();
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

    let (stored_records, mut packer) = (records::newest(stored_visits.values()), Packer::new());
    let (mut visits, mut views) = (Vec::new(), Vec::new());
    let (mut online, mut summed) = (Vec::<(&SpaceId, Range<Time>)>::new(), Vec::new());
    for plan in plans {
        let (key, mut timeline) = (plan.key, timelines.remove(plan.key).unwrap_or_default());
        let latest = stored_records.get(key).filter(|stored| !plan.supersedes(stored.version)).unwrap_or(plan.record());
        if plan.extent().is_some() {
            plan.edit_rows(&mut timeline, latest);
        }
        let home = home_of(latest, &timeline);
        for visit in timeline.periods.values() {
            let mut after = visit_model(key, visit, &timeline);
            let before = stored_visits.get(&after.id);
            if before.is_none_or(|before| after != visit::Model { record: None, ..before.clone() }) {
                let whole = extent(after.started_at, after.ended_at);
                let affected = affected_range(
                    before.map(|before| extent(before.started_at, before.ended_at)),
                    Some(whole.clone()),
                );
                online.extend(affected.iter().map(|affected| (&key.space, affected.clone())));
                summed.extend(affected.into_iter().chain([whole]).map(|range| (&key.space, range)));
            }
            if home == Some(visit.row.id) {
                after.record = Some(packer.pack(latest, &after)?);
            }
            if before != Some(&after) {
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
