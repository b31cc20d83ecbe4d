//! Writes a batch of changes in one transaction.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rollcall_entity::{OPEN, node};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    Entry, History, Result,
    database::Turn,
    events,
    rows::{from_json, to_json},
    sql::{CHUNK, upsert},
    timelines, users,
};
use crate::presence::{Change, NodeId, Record, SpaceId, Time, UserId};

/// By then every session of a node has long been restored or ended.
const NODES_KEPT: Duration = Duration::from_secs(30 * 86_400);

type Latest<'a> = BTreeMap<&'a UserId, Arc<Record>>;

impl History {
    pub(super) async fn write_entries(&self, entries: &[Entry]) -> Result<()> {
        let mut spaces = BTreeMap::<&SpaceId, BTreeMap<&UserId, Vec<&Change>>>::new();
        let mut alive = BTreeMap::<NodeId, Time>::new();
        for entry in entries {
            match entry {
                Entry::Change(change) => {
                    spaces.entry(&change.key.space).or_default().entry(&change.key.user).or_default().push(change)
                }
                Entry::Alive { node, at } => _ = alive.insert(*node, *at),
            }
        }
        let changes = spaces.values().flat_map(BTreeMap::values).flatten();
        let mut events: Vec<_> = changes.flat_map(|change| events::rows_of(change)).collect();
        // Versions follow the clock, so this undoes the grouping by space, user and shard.
        events.sort_by_key(|event| event.version);
        let turn = self.turn().await?;
        for (space, users) in spaces {
            // Each user's day is in memory meanwhile.
            for some in Vec::from_iter(users.into_values()).chunks(CHUNK) {
                let changes = some.concat();
                let latest = write_records(&turn, space, &changes).await?;
                self.write_rows(&turn, space, &changes, &latest).await?;
            }
        }
        for (node, at) in alive {
            write_alive(&turn, node, at).await?;
        }
        self.commit_with_events(turn, events).await
    }

    async fn write_rows(
        &self,
        turn: &Turn<'_>,
        space: &SpaceId,
        changes: &[&Change],
        latest: &Latest<'_>,
    ) -> Result<()> {
        let settings = self.ensure_space(turn, space).await?;
        let mut since = BTreeMap::<UserId, Time>::new();
        for change in changes {
            if let Some(start) = change.rows_since() {
                since.entry(change.key.user.clone()).and_modify(|since| *since = start.min(*since)).or_insert(start);
            }
        }
        let extents = since.into_iter().map(|(user, since)| (user, since..Time::NEVER)).collect();
        let mut stretches = timelines::load(&**turn, &settings, &extents).await?;
        for change in changes {
            if let Some(stretch) = stretches.get_mut(&change.key.user) {
                stretch.timeline.record(change);
            }
        }
        for (user, stretch) in &mut stretches {
            stretch.timeline.close_before(&latest[user]);
            stretch.timeline.tile();
            stretch.sum_days(&settings);
        }
        timelines::save(&**turn, space, &stretches).await
    }
}

/// Keeps and returns each user's latest record, and takes what their tokens claimed into the directory.
async fn write_records<'a>(turn: &Turn<'_>, space: &SpaceId, changes: &[&'a Change]) -> Result<Latest<'a>> {
    let mut by_version = changes.to_vec();
    by_version.sort_by_key(|change| change.record.version);
    let mut latest: Latest = by_version.iter().map(|change| (&change.key.user, change.record.clone())).collect();
    let ids: Vec<UserId> = latest.keys().map(|user| (*user).clone()).collect();
    let mut stored = users::load(&**turn, space, &ids).await?;
    let mut rows = Vec::new();
    for (user, record) in &mut latest {
        let mut row = stored.remove(*user).unwrap_or_else(|| users::blank(space, user));
        if row.record_version < record.version.cast_signed() {
            let mut profile = users::profile_of(&row)?;
            profile.absorb(&record.profile);
            users::set_profile(&mut row, &profile);
            row.record = Some(to_json(record));
            row.record_version = record.version.cast_signed();
            row.dormant_since = if record.is_dormant() { record.changed_at.0 } else { OPEN };
            rows.push(row);
        } else if let Some(later) = &row.record {
            *record = from_json(later)?;
        }
    }
    users::save(turn, rows).await?;
    Ok(latest)
}

async fn write_alive(turn: &Turn<'_>, id: NodeId, at: Time) -> Result<()> {
    match node::Entity::find_by_id(id.to_string()).one(&**turn).await? {
        Some(known) if known.alive_at >= at.0 => return Ok(()),
        Some(_) => {}
        None => {
            let old = node::Column::AliveAt.lt((at - NODES_KEPT).0);
            node::Entity::delete_many().filter(old).exec(&**turn).await?;
        }
    }
    upsert::<node::Entity>(&**turn, vec![node::Model { id: id.to_string(), alive_at: at.0 }]).await
}
