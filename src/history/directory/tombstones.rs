//! Reads the tombstones that erasures leave, and keeps erased users' changes out of history.

use std::collections::BTreeSet;

use rollcall_entity::tombstone;
use sea_orm::{ConnectionTrait, EntityTrait, QueryFilter};

use crate::{
    directory::{Key, SpaceId, Tombstone, Tombstones, UserId, key_hash},
    history::db::{
        database::History,
        error::Result,
        sql::{among, ids_at_once},
    },
    ledger::UserPlan,
    time::Time,
};

impl History {
    /// The tombstones of these users and of their spaces.
    pub async fn tombstones(&self, keys: &[&Key]) -> Result<Tombstones> {
        load(&self.lookup, keys.iter().map(|key| (&key.space, Some(&key.user)))).await
    }
}

/// The tombstones of some spaces, and of the users that are named with them.
pub async fn load<'a>(
    db: &impl ConnectionTrait,
    keys: impl IntoIterator<Item = (&'a SpaceId, Option<&'a UserId>)>,
) -> Result<Tombstones> {
    load_hashes(db, &hashes(keys)).await
}

pub async fn load_hashes(db: &impl ConnectionTrait, hashes: &[String]) -> Result<Tombstones> {
    let mut rows = Vec::new();
    for chunk in hashes.chunks(ids_at_once(db)) {
        rows.extend(tombstone::Entity::find().filter(among(tombstone::Column::KeyHash, chunk)).all(db).await?);
    }
    Ok(rows.into_iter().map(tombstone_of).collect())
}

/// The hashes of some spaces, and of the users that are named with them.
pub fn hashes<'a>(keys: impl IntoIterator<Item = (&'a SpaceId, Option<&'a UserId>)>) -> Vec<String> {
    let keys = BTreeSet::from_iter(keys.into_iter().flat_map(|(space, user)| [(space, None), (space, user)]));
    keys.into_iter().map(|(space, user)| key_hash(space, user)).collect()
}

/// Removes the changes of erased records, and the plans that have none left.
pub fn drop_erased(plans: &mut Vec<UserPlan<'_>>, tombstones: &Tombstones) {
    plans.retain_mut(|plan| {
        if let Some(tombstone) = tombstones.of(&plan.key.space, &plan.key.user) {
            plan.changes.retain(|change| change.record.first_version > tombstone.version);
        }
        !plan.changes.is_empty()
    });
}

pub fn tombstone_of(row: tombstone::Model) -> (String, Tombstone) {
    (row.key_hash, Tombstone { version: row.version.cast_unsigned(), erased_at: Time(row.erased_at) })
}
