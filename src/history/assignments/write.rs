//! Writes the assignments of a batch of changes. A batch that has none costs no statement.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rollcall_entity::{
    OPEN,
    assignment::{self, Column},
    event, user,
};
use sea_orm::{ConnectionTrait, EntityTrait, QueryFilter};

use super::rows::{LONGEST, assignment_of, model};
use crate::{
    directory::{Key, SpaceId, UserId},
    history::{
        db::{
            error::Result,
            per_user::rows_from,
            sql::{among, counter, ids_at_once, set_counter, upsert},
            values::{from_json, key_of},
        },
        feed::events::row_of_step,
    },
    ledger::{Assignments, Step, UserPlan, changed},
    presence::{AssignmentEndReason, OfferId, Record},
    time::Time,
};

const BY_USER: [Column; 3] = [Column::Space, Column::User, Column::EndedAt];

pub struct UserChanges<'a> {
    pub plan: &'a UserPlan<'a>,
    pub latest: &'a Record,
    /// Whether any of the user's stored assignments is open.
    pub was_assigned: bool,
}

/// Returns the events to append.
pub async fn write(db: &impl ConnectionTrait, users: &[UserChanges<'_>]) -> Result<Vec<event::Model>> {
    let (mut stored, mut rows, mut events) = (load(db, users).await?, Vec::new(), Vec::new());
    for UserChanges { plan, latest, .. } in users {
        let before = stored.remove(plan.key).unwrap_or_default();
        let mut after = before.clone();
        events.extend(plan.edit_assignments(&mut after, latest).iter().map(|step| row_of_step(plan.key, step)));
        rows.extend(changed(&after, &before).map(|(_, assignment)| model(plan.key, assignment)));
    }
    save(db, rows).await.map(|()| events)
}

async fn save(db: &impl ConnectionTrait, rows: Vec<assignment::Model>) -> Result<()> {
    let lengths = rows.iter().filter(|row| row.ended_at != OPEN).map(|row| row.ended_at - row.offered_at);
    if let Some(longest) = lengths.max()
        && longest > counter(db, LONGEST).await?
    {
        set_counter(db, LONGEST, longest).await?;
    }
    if rows.is_empty() { Ok(()) } else { upsert::<assignment::Entity>(db, rows).await }
}

async fn load(db: &impl ConnectionTrait, users: &[UserChanges<'_>]) -> Result<HashMap<Key, Assignments>> {
    let assigned = users.iter().filter(|user| user.was_assigned).map(|user| user.plan.key);
    let wanted = Vec::from_iter(assigned.map(|key| (&*key.space, &*key.user, OPEN)));
    let mut rows = rows_from::<assignment::Entity>(db, BY_USER, &wanted).await?;
    let mut offers = BTreeSet::from_iter(users.iter().flat_map(|user| user.plan.offers(user.latest)));
    rows.iter().flat_map(|row| row.offer.parse::<OfferId>()).for_each(|open| _ = offers.remove(&open));
    rows.extend(of_offers(db, &Vec::from_iter(offers)).await?);
    let mut stored = HashMap::<Key, Assignments>::new();
    for row in rows {
        let (_, assignment) = assignment_of(&row)?;
        stored.entry(key_of(&row.space, &row.user)).or_default().insert(assignment.offer, assignment);
    }
    Ok(stored)
}

pub async fn of_offers(db: &impl ConnectionTrait, offers: &[OfferId]) -> Result<Vec<assignment::Model>> {
    let mut rows = Vec::new();
    for some in offers.chunks(ids_at_once(db)) {
        rows.extend(assignment::Entity::find().filter(among(Column::Offer, some)).all(db).await?);
    }
    Ok(rows)
}

/// The open assignments that these users' stored records lack. Only damage leaves any.
pub async fn stray_assignments(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    users: &BTreeMap<UserId, user::Model>,
) -> Result<Vec<assignment::Model>> {
    let wanted = Vec::from_iter(users.keys().map(|user| (&**space, &**user, OPEN)));
    let mut rows = rows_from::<assignment::Entity>(db, BY_USER, &wanted).await?;
    rows.retain(|row| {
        let record = users[&*row.user].record.as_deref().and_then(|json| from_json::<Record>(json).ok());
        record.is_none_or(|record| record.workload().open.iter().all(|open| open.offer.to_string() != row.offer))
    });
    Ok(rows)
}

/// Ends them as lost, and returns the events to append.
pub async fn end_strays(
    db: &impl ConnectionTrait,
    strays: &[assignment::Model],
    now: Time,
) -> Result<Vec<event::Model>> {
    let (mut rows, mut events) = (Vec::new(), Vec::new());
    for row in strays {
        let (key, assignment) =
            (key_of(&row.space, &row.user), assignment_of(row)?.1.ended(now, AssignmentEndReason::Lost));
        rows.push(model(&key, &assignment));
        events.push(row_of_step(&key, &Step { assignment, version: now.0.unsigned_abs() * 1000 }));
    }
    save(db, rows).await.map(|()| events)
}
