//! Writes a batch of changes in one transaction, with the same statements however many spaces it touches.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rollcall_entity::{OPEN, event, node};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    tails,
    timelines::{self, Edit},
};
use crate::{
    directory::{Key, Space, SpaceId},
    failpoint::failpoint,
    history::{
        assignments::{self, write::UserChanges},
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::upsert,
            values::{from_json, to_json},
        },
        directory::{tombstones, user_rows},
        feed::{events, table},
        shifts::moves::Moves,
    },
    ledger::{Entry, NeedsWholeDays, SignOfLife, UserPlan, WritePlan},
    presence::{NodeId, Record},
};

/// By then every session of a node has long been restored or ended.
pub const NODES_KEPT: Duration = Duration::from_secs(30 * 86_400);

impl History {
    pub(super) async fn write_entries(&self, entries: &[Entry]) -> Result<()> {
        let mut plan = WritePlan::of(entries);
        // Whatever needs no rows is done before the lock is taken.
        let mut events = events_of(&plan);
        let hashes = tombstones::hashes(plan.users.iter().map(|user| (&user.key.space, Some(&user.key.user))));

        let transaction = self.begin_unsynced_write().await?;
        let tombstones = tombstones::load_hashes(&*transaction, &hashes).await?;
        if !tombstones.is_empty() {
            tombstones::drop_erased(&mut plan.users, &tombstones);
            events = events_of(&plan);
        }
        let spaces = self.ensure_spaces(&transaction, plan.users.iter().map(|user| &user.key.space).collect()).await?;
        let records = write_records(&transaction, &plan.users).await?;
        write_rows(&transaction, &spaces, &plan.users, &records).await?;
        for (node, sign) in plan.signs_of_life {
            write_alive(&transaction, node, sign).await?;
        }
        let mut events = new_events(&transaction, events, &records).await?;
        let users = plan.users.iter().zip(&records).map(|(plan, WrittenRecord { latest, was_assigned, .. })| {
            UserChanges { plan, latest, was_assigned: *was_assigned }
        });
        events.extend(assignments::write::write(&*transaction, &Vec::from_iter(users)).await?);
        // Versions follow the clock, so sorting by them undoes the grouping by space, user and shard.
        events.sort_by_key(|event| event.version);
        failpoint("before commit");
        self.commit_with_new_events(transaction, events).await?;
        failpoint("after commit");
        Ok(())
    }
}

/// The events of each user.
fn events_of(plan: &WritePlan<'_>) -> Vec<Vec<event::Model>> {
    plan.users.iter().map(|user| user.changes.iter().flat_map(|change| events::rows_of(change)).collect()).collect()
}

/// Leaves out the events that are stored already. An event is stored together with its record, so one that is newer
/// than the stored record need not be looked for.
async fn new_events(
    transaction: &WriteTransaction<'_>,
    events: Vec<Vec<event::Model>>,
    records: &[WrittenRecord],
) -> Result<Vec<event::Model>> {
    let (mut new, mut doubtful) = (Vec::new(), Vec::new());
    for (events, record) in events.into_iter().zip(records) {
        for event in events {
            if event.version > record.version_before { &mut new } else { &mut doubtful }.push(event);
        }
    }
    new.extend(table::without_stored(transaction, doubtful).await?);
    Ok(new)
}

struct WrittenRecord {
    /// The newer of the batch's record and the stored one.
    latest: Arc<Record>,
    version_before: i64,
    was_assigned: bool,
}

/// Stores each user's record if it is newer than the stored one, and takes what their tokens claimed into the
/// directory. The result is in the order of `plans`.
async fn write_records(transaction: &WriteTransaction<'_>, plans: &[UserPlan<'_>]) -> Result<Vec<WrittenRecord>> {
    let mut stored = user_rows::load_keys(&**transaction, &Vec::from_iter(plans.iter().map(|plan| plan.key))).await?;
    let (mut rows, mut records, mut moves) = (Vec::new(), Vec::new(), Moves::default());
    for plan in plans {
        let unit_before = stored.get(plan.key).map(user_rows::unit_of);
        let mut row = stored.remove(plan.key).unwrap_or_else(|| user_rows::blank(&plan.key.space, &plan.key.user));
        let (version_before, was_assigned) = (row.record_version, row.assigned);
        let stored_is_newer = !plan.supersedes(version_before.cast_unsigned());
        // A stored record that is damaged is replaced, so that it does not stop its user's history.
        if let Some(latest) = row.record.as_deref().filter(|_| stored_is_newer).and_then(|json| from_json(json).ok()) {
            records.push(WrittenRecord { latest, version_before, was_assigned });
            continue;
        }
        let (record, mut profile) = (plan.record(), user_rows::profile_of(&row)?);
        profile.absorb(&record.profile, record.changed_at);
        user_rows::set_profile(&mut row, &profile);
        unit_before.into_iter().for_each(|from| moves.note(plan.key, from, user_rows::unit_of(&row)));
        row.record = Some(to_json(record));
        row.record_version = version_before.max(record.version.cast_signed());
        row.assigned = !record.workload().open.is_empty();
        row.dormant_since = if record.is_dormant() { record.changed_at.0 } else { OPEN };
        rows.push(row);
        records.push(WrittenRecord { latest: record.clone(), version_before, was_assigned });
    }
    user_rows::save(transaction, rows).await?;
    moves.apply(&**transaction).await?;
    Ok(records)
}

async fn write_rows(
    transaction: &WriteTransaction<'_>,
    spaces: &BTreeMap<SpaceId, Space>,
    plans: &[UserPlan<'_>],
    records: &[WrittenRecord],
) -> Result<()> {
    let users = plans.iter().zip(records.iter().map(|record| &*record.latest));
    let users = Vec::from_iter(users.filter(|(plan, _)| plan.extent().is_some()));
    let space_of = |key: &Key| spaces[&key.space].for_user(&key.user);
    let (mut edited, mut rest) = (Vec::new(), Vec::new());
    for (mut tail, user) in tails::edit(&**transaction, spaces, &users).await?.into_iter().zip(&users) {
        match tail.edit_days(&space_of(tail.plan.key)) {
            Ok(()) => edited.push((tail.plan.key, tail.stored, tail.timeline)),
            Err(NeedsWholeDays) => rest.push(user),
        }
    }
    let zone_of = |key: &Key| (key.space.clone(), spaces[&key.space].is_rebuilt(&key.user));
    for users in rest.chunk_by(|(one, _), (next, _)| zone_of(one.key) == zone_of(next.key)) {
        let space = &*space_of(users[0].0.key);
        let extents = users.iter().filter_map(|(plan, _)| Some((plan.key.user.clone(), plan.extent()?))).collect();
        let drafts = timelines::load(&**transaction, space, &extents).await?;
        for (mut draft, (plan, latest)) in drafts.into_values().zip(users) {
            plan.edit(&mut draft, latest, space);
            edited.push((plan.key, draft.stored, draft.timeline));
        }
    }
    let edits = edited.iter().map(|(key, stored, timeline)| Edit { key: Key::clone(key), stored, timeline });
    timelines::save_edits(transaction, &Vec::from_iter(edits)).await
}

async fn write_alive(transaction: &WriteTransaction<'_>, id: NodeId, sign: SignOfLife) -> Result<()> {
    let SignOfLife { at, watched_until } = sign;
    match node::Entity::find_by_id(id.to_string()).one(&**transaction).await? {
        Some(known) if known.alive_at >= at.0 => return Ok(()),
        Some(_) => {}
        None => {
            let old = node::Column::AliveAt.lt((at - NODES_KEPT).0);
            node::Entity::delete_many().filter(old).exec(&**transaction).await?;
        }
    }
    let row = node::Model { id: id.to_string(), alive_at: at.0, watched_until: watched_until.map(|until| until.0) };
    upsert::<node::Entity>(&**transaction, vec![row]).await
}
