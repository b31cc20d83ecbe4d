//! Writes visitors' changes. A batch takes the same few statements however many spaces it touches.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    sync::Arc,
};

use async_trait::async_trait;
use rollcall_entity::{OPEN, space, view, visit, visitor};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};

use super::{
    Sites, days,
    rows::{extent, view_model, view_of, visit_model, visit_of},
};
use crate::{
    history::{
        Archive, Counted, Entry, Error, Filed, Result,
        archive::{WRITE_TIMEOUT, ends_in},
        curves::{self, moved},
        rows::{from_json, key_of, parse, to_json, unreadable},
        sql::{CHUNK, among, in_any_space, upsert},
    },
    ledger::{Calendar, Timeline, Versioned},
    presence::{Change, End, Key, NodeId, OpenPeriod, PeriodId, Record, SpaceId, Time, UserId},
};

#[async_trait]
impl Archive for Sites {
    /// The process's sign of life is written by the other engine, and serves both.
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let changes =
            entries.iter().filter_map(|entry| if let Entry::Change(change) = entry { Some(&**change) } else { None });
        for part in Vec::from_iter(changes).chunks(CHUNK) {
            let written = tokio::time::timeout(WRITE_TIMEOUT, self.write_changes(part)).await;
            written.unwrap_or_else(|_| Err(Error::Away("a write timed out".into())))?;
        }
        Ok(())
    }

    async fn find(&self, space: &SpaceId, visitors: &[UserId]) -> Result<BTreeMap<UserId, Filed>> {
        if !self.history.is_reachable() {
            return Err(Error::Away("its last write failed".into()));
        }
        let found = visitor::Entity::find()
            .filter(among(visitor::Column::Id, visitors))
            .filter(visitor::Column::Space.eq(&**space));
        let filed = |model: &visitor::Model| {
            Ok((parse(&model.id)?, Filed { record: Some(from_json(&model.record)?), ..Filed::default() }))
        };
        found.all(&self.history.crowd).await?.iter().map(filed).collect()
    }

    /// No count of recent visitors is kept, so a dormant one is of no use.
    async fn wakeful(&self, _: Time) -> Result<Vec<(Key, Record)>> {
        let found =
            visitor::Entity::find().filter(visitor::Column::DormantSince.eq(OPEN)).all(&self.history.reader).await?;
        found.into_iter().map(|model| Ok((key_of(&model.space, &model.id), from_json(&model.record)?))).collect()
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
    async fn write_changes(&self, changes: &[&Change]) -> Result<()> {
        let turn = self.history.turn().await?;
        let calendars = calendars(&*turn, changes.iter().map(|change| &change.key.space).collect()).await?;
        // Those of a space that has been erased are dropped: a visitor never creates one.
        let changes =
            Vec::from_iter(changes.iter().copied().filter(|change| calendars.contains_key(&change.key.space)));
        if !changes.is_empty() {
            let latest = write_records(&*turn, &changes).await?;
            write_rows(&*turn, &changes, &latest, &calendars).await?;
        }
        turn.commit().await
    }
}

/// The calendar of each of at most [`CHUNK`] spaces that exists.
pub(super) async fn calendars(
    db: &impl ConnectionTrait,
    spaces: BTreeSet<&SpaceId>,
) -> Result<BTreeMap<SpaceId, Calendar>> {
    let ids = Vec::from_iter(spaces);
    let zones = space::Entity::find().select_only().columns([space::Column::Id, space::Column::Timezone]);
    let zones = zones.filter(among(space::Column::Id, &ids)).into_tuple::<(String, String)>().all(db).await?;
    zones.iter().map(|(id, zone)| Ok((parse(id)?, Calendar::named(zone).map_err(unreadable)?))).collect()
}

/// Keeps and returns each visitor's latest record.
async fn write_records(db: &impl ConnectionTrait, changes: &[&Change]) -> Result<BTreeMap<Key, Arc<Record>>> {
    let mut by_version = changes.to_vec();
    by_version.sort_by_key(|change| change.record.version);
    let mut latest = BTreeMap::new();
    latest.extend(by_version.iter().map(|change| (change.key.clone(), change.record.clone())));
    let ids = among(visitor::Column::Id, &Vec::from_iter(latest.keys().map(|key| &key.user)));
    for stored in visitor::Entity::find().filter(ids).all(db).await? {
        let record = latest.get_mut(&key_of(&stored.space, &stored.id));
        if let Some(record) = record.filter(|record| record.version.cast_signed() <= stored.record_version) {
            *record = from_json(&stored.record)?;
        }
    }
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
    db: &impl ConnectionTrait,
    changes: &[&Change],
    latest: &BTreeMap<Key, Arc<Record>>,
    calendars: &BTreeMap<SpaceId, Calendar>,
) -> Result<()> {
    let Some(since) = changes.iter().filter_map(|change| change.rows_since()).min() else { return Ok(()) };
    let with_rows = changes.iter().filter(|change| change.rows_since().is_some());
    let mut timelines: BTreeMap<&Key, Timeline> = with_rows.map(|change| (&change.key, Timeline::default())).collect();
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
    for change in changes {
        timelines.get_mut(&change.key).into_iter().for_each(|timeline| timeline.record(change));
    }

    let (mut visits, mut views) = (Vec::new(), Vec::new());
    let (mut online, mut summed) = (Vec::<(&SpaceId, Range<Time>)>::new(), Vec::new());
    for (key, timeline) in &mut timelines {
        timeline.close_before(&latest[*key]);
        timeline.tile();
        for after in timeline.periods.values().map(|visit| visit_model(key, visit, timeline)) {
            let before = stored_visits.get(&after.id);
            if before != Some(&after) {
                let whole = extent(after.started_at, after.ended_at);
                let moved = moved(before.map(|before| extent(before.started_at, before.ended_at)), Some(whole.clone()));
                online.extend(moved.iter().map(|moved| (&key.space, moved.clone())));
                summed.extend(moved.into_iter().chain([whole]).map(|range| (&key.space, range)));
                visits.push(after);
            }
        }
        for after in timeline.sessions.values().map(|view| view_model(key, view)) {
            let before = stored_views.get(&after.id);
            if before != Some(&after) {
                let before = before.map(|before| extent(before.started_at, before.ended_at));
                summed.extend(
                    moved(before, Some(extent(after.started_at, after.ended_at))).map(|moved| (&key.space, moved)),
                );
                views.push(after);
            }
        }
    }
    upsert::<visit::Entity>(db, visits).await?;
    upsert::<view::Entity>(db, views).await?;
    curves::mark(db, Counted::Visitors, &online).await?;
    days::mark(db, calendars, &summed).await
}
