//! The directory's users.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use rollcall_entity::{department, position, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};

use super::{
    History, Result,
    database::Turn,
    rows::{from_json, parse, parse_some, to_json},
    sql::{CHUNK, among, insert_missing, upsert},
};
use crate::presence::{Fact, Key, Profile, Record, SpaceId, Text, Time, UserId};

impl History {
    /// Refuses, from now on, the user's tokens that were not issued after `at`.
    pub async fn revoke(&self, key: &Key, at: Time) -> Result<()> {
        let turn = self.turn().await?;
        self.ensure_space(&turn, &key.space).await?;
        let stored = load(&*turn, &key.space, std::slice::from_ref(&key.user)).await?.remove(&key.user);
        let row = stored.unwrap_or_else(|| blank(&key.space, &key.user));
        save(&turn, vec![user::Model { revoked_at: Some(at.0), ..row }]).await?;
        turn.commit().await
    }

    /// The names of those of `users` that have one.
    pub async fn names(&self, space: &SpaceId, users: &BTreeSet<&UserId>) -> Result<BTreeMap<UserId, Text>> {
        let mut names = BTreeMap::new();
        for chunk in Vec::from_iter(users).chunks(CHUNK) {
            let found = user::Entity::find()
                .select_only()
                .columns([user::Column::Id, user::Column::Name])
                .filter(user::Column::Space.eq(&**space).and(among(user::Column::Id, chunk)))
                .filter(user::Column::Name.is_not_null());
            for (id, name) in found.into_tuple::<(String, String)>().all(&self.reader).await? {
                names.insert(parse(&id)?, name.as_str().into());
            }
        }
        Ok(names)
    }
}

pub(super) async fn load(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    users: &[UserId],
) -> Result<BTreeMap<UserId, user::Model>> {
    let mut rows = BTreeMap::new();
    for chunk in users.chunks(CHUNK) {
        let found =
            user::Entity::find().filter(user::Column::Space.eq(&**space)).filter(among(user::Column::Id, chunk));
        for row in found.all(db).await? {
            rows.insert(parse(&row.id)?, row);
        }
    }
    Ok(rows)
}

/// Writes users, and creates the departments and positions that they name.
pub(super) async fn save(turn: &Turn<'_>, rows: Vec<user::Model>) -> Result<()> {
    let named = |field: fn(&user::Model) -> &Option<String>| -> BTreeSet<(String, String)> {
        rows.iter().filter_map(|row| Some((row.space.clone(), field(row).clone()?))).collect()
    };
    let departments = named(|row| &row.department).into_iter();
    let departments = departments.map(|(space, id)| department::Model { space, id, name: None, parent: None });
    insert_missing::<department::Entity>(&**turn, departments.collect()).await?;
    let positions = named(|row| &row.position).into_iter().map(|(space, id)| position::Model { space, id, name: None });
    insert_missing::<position::Entity>(&**turn, positions.collect()).await?;
    upsert::<user::Entity>(&**turn, rows).await
}

pub(super) fn blank(space: &SpaceId, user: &UserId) -> user::Model {
    user::Model {
        space: space.to_string(),
        id: user.to_string(),
        name: None,
        name_issued: None,
        department: None,
        department_issued: None,
        position: None,
        position_issued: None,
        enabled: true,
        revoked_at: None,
        record: None,
        record_version: 0,
        dormant_since: 0,
    }
}

pub(super) fn profile_of(row: &user::Model) -> Result<Profile> {
    Ok(Profile {
        name: row.name.as_deref().map(|name| Fact { value: name.into(), issued: row.name_issued }),
        department: parse_some(row.department.as_deref())?.map(|value| Fact { value, issued: row.department_issued }),
        position: parse_some(row.position.as_deref())?.map(|value| Fact { value, issued: row.position_issued }),
    })
}

pub(super) fn set_profile(row: &mut user::Model, profile: &Profile) {
    fn columns(fact: &Option<Fact<impl Display>>) -> (Option<String>, Option<i64>) {
        fact.as_ref().map_or((None, None), |fact| (Some(fact.value.to_string()), fact.issued))
    }
    (row.name, row.name_issued) = columns(&profile.name);
    (row.department, row.department_issued) = columns(&profile.department);
    (row.position, row.position_issued) = columns(&profile.position);
}

/// Changes the stored copy of a user's record, or a blank one. The live store's, if it has one, is told separately.
pub(super) fn edit_record(row: &mut user::Model, edit: impl FnOnce(&mut Record)) -> Result<()> {
    let mut record = row.record.as_deref().map(from_json).transpose()?.unwrap_or_default();
    edit(&mut record);
    row.record = Some(to_json(&record));
    Ok(())
}
