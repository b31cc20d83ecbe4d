//! Loads, edits and saves rows of the `users` table, within a transaction that the caller holds.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt::Display,
};

use rollcall_entity::{department, position, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QuerySelect};

use crate::{
    directory::{Fact, Key, Profile, SpaceId, Unit, UserId},
    fault::{Code, Fault},
    history::db::{
        database::WriteTransaction,
        error::Result,
        per_user::rows_from,
        sql::{CHUNK, among, insert_missing, upsert},
        values::{from_json, key_of, parse, parse_some, to_json},
    },
    presence::Record,
};

pub async fn load(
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

/// Where each of at most [`CHUNK`] users belongs now. Unknown users are left out.
pub async fn units(db: &impl ConnectionTrait, space: &SpaceId, users: &[&UserId]) -> Result<BTreeMap<UserId, Unit>> {
    use user::Column::{Department, Id, Position, Space};

    let rows = user::Entity::find().select_only().columns([Id, Department, Position]);
    let rows = rows.filter(Space.eq(&**space).and(among(Id, users)));
    let rows: Vec<(String, Option<String>, Option<String>)> = rows.into_tuple().all(db).await?;
    let read = |(id, department, position): &(String, Option<String>, Option<String>)| {
        (UserId::stored(id), Unit::stored(department.as_deref(), position.as_deref()))
    };
    Ok(rows.iter().map(read).collect())
}

pub fn unit_of(row: &user::Model) -> Unit {
    Unit::stored(row.department.as_deref(), row.position.as_deref())
}

/// Loads users of any spaces in one statement.
pub async fn load_keys(db: &impl ConnectionTrait, keys: &[&Key]) -> Result<HashMap<Key, user::Model>> {
    let columns = [user::Column::Space, user::Column::Id, user::Column::RecordVersion];
    let wanted = Vec::from_iter(keys.iter().map(|key| (&*key.space, &*key.user, i64::MIN)));
    let rows = rows_from::<user::Entity>(db, columns, &wanted).await?;
    Ok(rows.into_iter().map(|row| (key_of(&row.space, &row.id), row)).collect())
}

/// Writes users, and creates the departments and positions that they name.
pub async fn save(transaction: &WriteTransaction<'_>, rows: Vec<user::Model>) -> Result<()> {
    let named = |field: fn(&user::Model) -> &Option<String>| -> BTreeSet<(String, String)> {
        rows.iter().filter_map(|row| Some((row.space.clone(), field(row).clone()?))).collect()
    };
    create_units(transaction, named(|row| &row.department), named(|row| &row.position)).await?;
    upsert::<user::Entity>(&**transaction, rows).await
}

/// Creates the departments and positions that do not exist. Each is given by its space and its id.
pub async fn create_units(
    transaction: &WriteTransaction<'_>,
    departments: BTreeSet<(String, String)>,
    positions: BTreeSet<(String, String)>,
) -> Result<()> {
    let departments = departments.into_iter().map(|(space, id)| department::Model {
        space,
        id,
        name: None,
        parent: None,
        timezone: None,
    });
    insert_missing::<department::Entity>(&**transaction, departments.collect()).await?;
    let positions = positions.into_iter().map(|(space, id)| position::Model { space, id, name: None });
    insert_missing::<position::Entity>(&**transaction, positions.collect()).await
}

pub fn blank(space: &SpaceId, user: &UserId) -> user::Model {
    user::Model {
        space: space.to_string(),
        id: user.to_string(),
        name: None,
        name_issued: None,
        department: None,
        department_issued: None,
        position: None,
        position_issued: None,
        abilities: None,
        assigned: false,
        enabled: true,
        revoked_at: None,
        record: None,
        record_version: 0,
        dormant_since: 0,
    }
}

pub fn profile_of(row: &user::Model) -> Result<Profile> {
    Ok(Profile {
        name: row.name.as_deref().map(|name| Fact { value: name.into(), issued: row.name_issued }),
        department: parse_some(row.department.as_deref())?.map(|value| Fact { value, issued: row.department_issued }),
        position: parse_some(row.position.as_deref())?.map(|value| Fact { value, issued: row.position_issued }),
        abilities: row.abilities.as_deref().map(from_json).transpose()?,
    })
}

pub fn set_profile(row: &mut user::Model, profile: &Profile) {
    fn columns(fact: &Option<Fact<impl Display>>) -> (Option<String>, Option<i64>) {
        fact.as_ref().map_or((None, None), |fact| (Some(fact.value.to_string()), fact.issued))
    }
    (row.name, row.name_issued) = columns(&profile.name);
    (row.department, row.department_issued) = columns(&profile.department);
    (row.position, row.position_issued) = columns(&profile.position);
    row.abilities = profile.abilities.as_ref().map(to_json);
}

/// Edits the copy of the user's presence record in this row, starting from a default one if it is missing or damaged. If
/// the live store holds the record too, the caller must update that separately.
pub fn edit_record(row: &mut user::Model, edit: impl FnOnce(&mut Record)) -> Result<()> {
    let mut record = row.record.as_deref().and_then(|json| from_json(json).ok()).unwrap_or_default();
    edit(&mut record);
    row.record = Some(to_json(&record));
    Ok(())
}

/// Fails if any user still has this department or position. `kind` names it in the message.
pub async fn check_unused(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    column: user::Column,
    kind: &'static str,
    id: &str,
) -> Result<()> {
    match user::Entity::find().filter(user::Column::Space.eq(&**space).and(column.eq(id))).count(db).await? {
        0 => Ok(()),
        users => {
            let fault = Fault::new(Code::HasUsers, format!("{kind} {id:?} still has users ({users}): move them first"));
            Err(fault.kind(kind).id(id).count(users).into())
        }
    }
}
