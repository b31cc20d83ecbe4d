//! Writes a batch of changes in one transaction.

#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use rollcall_entity::{OPEN, event, node};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::timelines;
use crate::{
    directory::{Space, SpaceId},
    failpoint::failpoint,
    history::{
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{CHUNK, upsert},
            values::{from_json, to_json},
        },
        directory::{tombstones, user_rows},
        feed::events,
    },
    ledger::{Entry, UserPlan, WritePlan},
    presence::{NodeId, Record},
    time::Time,
};

/// By then every session of a node has long been restored or ended.
pub const NODES_KEPT: Duration = Duration::from_secs(30 * 86_400);

impl History {
    pub(super) async fn write_entries(&self, entries: &[Entry]) -> Result<()> {
        let mut plan = WritePlan::of(entries);
        let mut events = events_of(&plan);
        let keys = Vec::from_iter(plan.users.iter().map(|user| (&user.key.space, Some(&user.key.user))));

        let transaction = self.begin_unsynced_write().await?;
        let tombstones = tombstones::load(&*transaction, keys).await?;
        if !tombstones.is_empty() {
            tombstones::drop_erased(&mut plan.users, &tombstones);
            events = events_of(&plan);
        }
        for of_space in plan.users.chunk_by(|one, next| one.key.space == next.key.space) {
            let space = self.ensure_space(&transaction, &of_space[0].key.space).await?;
            // In chunks, because each user's whole day is in memory meanwhile.
            for users in of_space.chunks(CHUNK) {
                let latest = write_records(&transaction, &space.id, users).await?;
                write_rows(&transaction, &space, users, &latest).await?;
            }
        }
        for (node, at) in plan.signs_of_life {
            write_alive(&transaction, node, at).await?;
        }
        failpoint("before commit");
        self.commit_with_events(transaction, events).await?;
        failpoint("after commit");
        Ok(())
    }
}

fn events_of(plan: &WritePlan<'_>) -> Vec<event::Model> {
    let changes = plan.users.iter().flat_map(|user| &user.changes);
    let mut events: Vec<_> = changes.flat_map(|change| events::rows_of(change)).collect();
    // Versions follow the clock, so sorting by them undoes the grouping by space, user and shard.
    events.sort_by_key(|event| event.version);
    events
}

/// Stores each user's record if it is newer than the stored one, and takes what their tokens claimed into the
/// directory. Returns the latest record of each, in the order of `plans`.
async fn write_records(
    transaction: &WriteTransaction<'_>,
    space: &SpaceId,
    plans: &[UserPlan<'_>],
) -> Result<Vec<Arc<Record>>> {
    let ids = Vec::from_iter(plans.iter().map(|plan| plan.key.user.clone()));
    let mut stored = user_rows::load(&**transaction, space, &ids).await?;
    let (mut rows, mut latest) = (Vec::new(), Vec::new());
    for plan in plans {
        let mut row = stored.remove(&plan.key.user).unwrap_or_else(|| user_rows::blank(space, &plan.key.user));
        let stored_is_newer = !plan.supersedes(row.record_version.cast_unsigned());
        // A stored record that is damaged is replaced, so that it does not stop its user's history.
        if let Some(record) = row.record.as_deref().filter(|_| stored_is_newer).and_then(|json| from_json(json).ok()) {
            latest.push(record);
            continue;
        }
        let (record, mut profile) = (plan.record(), user_rows::profile_of(&row)?);
        profile.absorb(&record.profile, record.changed_at);
        user_rows::set_profile(&mut row, &profile);
        row.record = Some(to_json(record));
        row.record_version = record.version.cast_signed();
        row.dormant_since = if record.is_dormant() { record.changed_at.0 } else { OPEN };
        rows.push(row);
        latest.push(record.clone());
    }
    user_rows::save(transaction, rows).await?;
    Ok(latest)
}

async fn write_rows(
    transaction: &WriteTransaction<'_>,
    space: &Space,
    plans: &[UserPlan<'_>],
    latest: &[Arc<Record>],
) -> Result<()> {
    let extents = plans.iter().filter_map(|plan| Some((plan.key.user.clone(), plan.extent()?))).collect();
    let mut drafts = timelines::load(&**transaction, space, &extents).await?;
    for (plan, latest) in plans.iter().zip(latest) {
        if let Some(draft) = drafts.get_mut(&plan.key.user) {
            plan.edit(draft, latest, space);
        }
    }
    timelines::save(&**transaction, &space.id, &drafts).await
}

async fn write_alive(transaction: &WriteTransaction<'_>, id: NodeId, at: Time) -> Result<()> {
    match node::Entity::find_by_id(id.to_string()).one(&**transaction).await? {
        Some(known) if known.alive_at >= at.0 => return Ok(()),
        Some(_) => {}
        None => {
            let old = node::Column::AliveAt.lt((at - NODES_KEPT).0);
            node::Entity::delete_many().filter(old).exec(&**transaction).await?;
        }
    }
    upsert::<node::Entity>(&**transaction, vec![node::Model { id: id.to_string(), alive_at: at.0 }]).await
}
