//! Loads and creates spaces.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use rollcall_entity::space;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::de::DeserializeOwned;

use crate::{
    directory::{Capacity, Cutoff, Rebuild, Space, SpaceId, SpaceRetention, Text, Zones, is_blank, refuse_blank},
    history::{
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
            sql::{among, ids_at_once, upsert},
            values::{date_number, date_of, from_json, parse, some_string, to_json, unreadable},
        },
        query::filter::Page,
    },
    time::{Calendar, Time},
};

impl History {
    /// A space with the default settings. It is not stored.
    pub fn new_space(&self, id: &SpaceId) -> Space {
        Space::new(id.clone(), self.timezone.clone())
    }

    /// Whether a space exists. The id may come from an unauthenticated request, so this uses the `public` pool.
    pub async fn has_space(&self, id: &SpaceId) -> Result<bool> {
        Ok(space::Entity::find_by_id(&**id).one(&self.public).await?.is_some())
    }

    /// A page of spaces, ordered by id. Their departments and users are not loaded.
    pub async fn spaces(&self, page: &Page<SpaceId>) -> Result<Vec<Space>> {
        let after = space::Column::Id.gt(page.after.as_deref().unwrap_or_default());
        let found = space::Entity::find().filter(after).order_by_asc(space::Column::Id).limit(page.limit as u64);
        found.all(&self.reader).await?.iter().map(space_of).collect()
    }

    pub async fn sealed_at(&self, id: &SpaceId) -> Result<Cutoff> {
        Ok(stored_space(&self.reader, id).await?.map(|space| space.sealed_at).unwrap_or_default())
    }

    pub async fn space_ids(&self) -> Result<Vec<SpaceId>> {
        let ids = space::Entity::find().select_only().column(space::Column::Id).order_by_asc(space::Column::Id);
        ids.into_tuple::<String>().all(&self.reader).await?.iter().map(|id| parse(id)).collect()
    }

    /// Loads a space like [`stored_space`], and creates it if it is missing.
    pub(in crate::history) async fn ensure_space(
        &self,
        transaction: &WriteTransaction<'_>,
        id: &SpaceId,
    ) -> Result<Space> {
        if is_blank(id) && stored_space(&**transaction, id).await?.is_none() {
            refuse_blank("space", Some(id))?;
        }
        Ok(self.ensure_spaces(transaction, [id].into()).await?.remove(id).expect("it was loaded or created"))
    }

    /// Like [`Self::ensure_space`], for many spaces in two statements.
    pub(in crate::history) async fn ensure_spaces(
        &self,
        transaction: &WriteTransaction<'_>,
        ids: BTreeSet<&SpaceId>,
    ) -> Result<BTreeMap<SpaceId, Space>> {
        let (db, ids, mut spaces) = (&**transaction, Vec::from_iter(ids), BTreeMap::new());
        for some in ids.chunks(ids_at_once(db)) {
            for row in space::Entity::find().filter(among(space::Column::Id, some)).all(db).await? {
                spaces.insert(parse(&row.id)?, space_of(&row)?);
            }
        }
        let missing =
            Vec::from_iter(ids.into_iter().filter(|id| !spaces.contains_key(*id)).map(|id| self.new_space(id)));
        upsert::<space::Entity>(db, missing.iter().map(space_model).collect()).await?;
        spaces.extend(missing.into_iter().map(|space| (space.id.clone(), space)));
        Ok(spaces)
    }

    /// Like [`Self::ensure_space`], but fails while the space is being erased, since that would cancel a job.
    pub(in crate::history) async fn space_for_job(
        &self,
        transaction: &WriteTransaction<'_>,
        id: &SpaceId,
    ) -> Result<Space> {
        let space = Some(self.ensure_space(transaction, id).await?).filter(|space| !space.erasing);
        space.ok_or_else(|| Error::InUse("the space is being erased; try again when that is done".into()))
    }
}

/// Loads a space's own row, without its departments or users.
pub async fn stored_space(db: &impl ConnectionTrait, id: &SpaceId) -> Result<Option<Space>> {
    space::Entity::find_by_id(&**id).one(db).await?.as_ref().map(space_of).transpose()
}

pub fn space_of(row: &space::Model) -> Result<Space> {
    fn or_default<T: DeserializeOwned + Default>(json: Option<&String>) -> Result<T> {
        json.map_or_else(|| Ok(T::default()), |json| from_json(json))
    }
    let rebuild = |(zone, user): (&String, &String)| {
        let calendar = Calendar::named(zone).map_err(unreadable)?;
        let (zones, lock) = (or_default(row.next_zones.as_ref())?, or_default(row.next_locks.as_ref())?);
        Result::<_>::Ok(Rebuild { calendar, zones, lock, done_through: parse(user)? })
    };
    Ok(Space {
        zones: or_default(row.zones.as_ref())?,
        lock: or_default(row.locks.as_ref())?,
        rebuild: row.next_timezone.as_ref().zip(row.rezoned_through.as_ref()).map(rebuild).transpose()?,
        erasing: row.erasing,
        name: row.name.as_deref().map(Text::from),
        public_availability: row.public_availability,
        site: from_json(&row.site)?,
        policy: row.policy.as_deref().map(from_json).transpose()?,
        retention: or_default(row.retention.as_ref())?,
        capacity: or_default(row.capacity.as_ref())?,
        statuses: from_json(&row.statuses)?,
        sealed_before: date_of(row.sealed_before)?,
        sealed_at: Cutoff { usual: Time(row.sealed_at), others: or_default(row.sealed_in_zones.as_ref())? },
        sessions_since: Time(row.sessions_since),
        ..Space::new(parse(&row.id)?, TimeZone::get(&row.timezone).map_err(unreadable)?)
    })
}

pub fn space_model(space: &Space) -> space::Model {
    let zones = |zones: &Zones| (!zones.is_empty()).then(|| to_json(zones));
    space::Model {
        id: space.id.to_string(),
        name: some_string(space.name.as_ref()),
        timezone: space.timezone().to_owned(),
        zones: zones(&space.zones),
        public_availability: space.public_availability,
        site: to_json(&space.site),
        policy: space.policy.as_ref().map(to_json),
        retention: (space.retention != SpaceRetention::default()).then(|| to_json(&space.retention)),
        capacity: (space.capacity != *Capacity::NONE).then(|| to_json(&space.capacity)),
        statuses: to_json(&space.statuses),
        sealed_before: date_number(space.sealed_before),
        sealed_at: space.sealed_at.usual.0,
        sealed_in_zones: Some(&space.sealed_at.others).filter(|others| !others.is_empty()).map(to_json),
        sessions_since: space.sessions_since.0,
        locks: space.lock.through().map(|_| to_json(&space.lock)),
        next_timezone: space.rebuild.as_ref().map(|rebuild| rebuild.calendar.name().to_owned()),
        next_zones: space.rebuild.as_ref().and_then(|rebuild| zones(&rebuild.zones)),
        next_locks: space.rebuild.as_ref().map(|rebuild| to_json(&rebuild.lock)),
        rezoned_through: space.rebuild.as_ref().map(|rebuild| rebuild.done_through.to_string()),
        erasing: space.erasing,
    }
}
