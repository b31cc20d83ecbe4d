//! What admins change in the directory: users and positions, and the removal of departments.

use std::collections::BTreeMap;

use rollcall_entity::{department, position, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryOrder,
    QuerySelect,
};

use super::{
    Error, Filter, History, Page, Result,
    rows::{parse, some_string},
    sql::{CHUNK, upsert},
    users,
};
use crate::presence::{DepartmentId, Fact, Key, PositionId, Profile, SpaceId, Text, UserId};

#[derive(Clone, Debug)]
pub struct User {
    pub id: UserId,
    pub profile: Profile,
    pub enabled: bool,
}

impl User {
    fn of(row: &user::Model) -> Result<Self> {
        Ok(Self { id: parse(&row.id)?, profile: users::profile_of(row)?, enabled: row.enabled })
    }
}

/// `None` leaves a field as it is, and `Some(None)` clears it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserEdit {
    pub name: Option<Option<Text>>,
    pub department: Option<Option<DepartmentId>>,
    pub position: Option<Option<PositionId>>,
    pub enabled: Option<bool>,
}

impl UserEdit {
    fn apply(&self, row: &mut user::Model) -> Result<()> {
        fn set<T: Clone>(fact: &mut Option<Fact<T>>, given: &Option<Option<T>>) {
            if let Some(value) = given {
                *fact = value.clone().map(|value| Fact { value, issued: None });
            }
        }
        let mut profile = users::profile_of(row)?;
        set(&mut profile.name, &self.name);
        set(&mut profile.department, &self.department);
        set(&mut profile.position, &self.position);
        users::set_profile(row, &profile);
        row.enabled = self.enabled.unwrap_or(row.enabled);
        // Or the record's copy would bring a cleared value back.
        if row.record.is_some() { users::edit_record(row, |record| record.profile = profile) } else { Ok(()) }
    }
}

impl History {
    pub async fn users(&self, filter: &Filter, page: &Page<UserId>) -> Result<Vec<User>> {
        let after = Condition::all().add_option(page.after.as_ref().map(|after| user::Column::Id.gt(&**after)));
        let found = user::Entity::find().filter(filter.on_directory()).filter(after).order_by_asc(user::Column::Id);
        found.limit(page.limit as u64).all(&self.reader).await?.iter().map(User::of).collect()
    }

    pub async fn user(&self, key: &Key) -> Result<Option<User>> {
        let found = user::Entity::find_by_id((key.space.to_string(), key.user.to_string()));
        found.one(&self.reader).await?.as_ref().map(User::of).transpose()
    }

    /// Creates or changes all of the users or none, and gives them as they then are.
    pub async fn edit_users(&self, space: &SpaceId, edits: &BTreeMap<UserId, UserEdit>) -> Result<Vec<User>> {
        let turn = self.turn().await?;
        self.ensure_space(&turn, space).await?;
        let mut edited = Vec::with_capacity(edits.len());
        for ids in Vec::from_iter(edits.keys().cloned()).chunks(CHUNK) {
            let (stored, mut rows) = (users::load(&*turn, space, ids).await?, Vec::new());
            for id in ids {
                let mut row = stored.get(id).cloned().unwrap_or_else(|| users::blank(space, id));
                edits[id].apply(&mut row)?;
                edited.push(User::of(&row)?);
                rows.extend((stored.get(id) != Some(&row)).then_some(row));
            }
            users::save(&turn, rows).await?;
        }
        turn.commit().await?;
        Ok(edited)
    }

    /// Each position with its name.
    pub async fn positions(&self, space: &SpaceId) -> Result<BTreeMap<PositionId, Option<Text>>> {
        let rows = position::Entity::find().filter(position::Column::Space.eq(&**space)).all(&self.reader).await?;
        rows.iter().map(|row| Ok((parse(&row.id)?, row.name.as_deref().map(Text::from)))).collect()
    }

    /// Creates a position if need be, renames it if `name` is given, and gives its name.
    pub async fn edit_position(
        &self,
        space: &SpaceId,
        id: &PositionId,
        name: Option<Option<Text>>,
    ) -> Result<Option<Text>> {
        let turn = self.turn().await?;
        self.ensure_space(&turn, space).await?;
        let stored = position::Entity::find_by_id((space.to_string(), id.to_string())).one(&*turn).await?;
        let name = name.unwrap_or_else(|| stored?.name.as_deref().map(Text::from));
        let row = position::Model { space: space.to_string(), id: id.to_string(), name: some_string(name.as_ref()) };
        upsert::<position::Entity>(&*turn, vec![row]).await?;
        turn.commit().await?;
        Ok(name)
    }

    /// Whether there was one. History keeps its id.
    pub async fn delete_position(&self, space: &SpaceId, id: &PositionId) -> Result<bool> {
        let turn = self.turn().await?;
        check_unused(&*turn, space, user::Column::Position, "position", id).await?;
        let deleted = position::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*turn).await?;
        turn.commit().await?;
        Ok(deleted.rows_affected > 0)
    }

    /// Whether there was one. History keeps its id.
    pub async fn delete_department(&self, space: &SpaceId, id: &DepartmentId) -> Result<bool> {
        let turn = self.turn().await?;
        check_unused(&*turn, space, user::Column::Department, "department", id).await?;
        let below = department::Column::Space.eq(&**space).and(department::Column::Parent.eq(&**id));
        if let Some(child) = department::Entity::find().filter(below).one(&*turn).await? {
            return Err(Error::InUse(format!(
                "department {:?} lies below {:?}: move or delete it first",
                child.id, &**id
            )));
        }
        let deleted = department::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*turn).await?;
        turn.commit().await?;
        Ok(deleted.rows_affected > 0)
    }
}

async fn check_unused(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    column: user::Column,
    kind: &str,
    id: &str,
) -> Result<()> {
    match user::Entity::find().filter(user::Column::Space.eq(&**space).and(column.eq(id))).count(db).await? {
        0 => Ok(()),
        users => Err(Error::InUse(format!("{kind} {id:?} still has users ({users}): move them first"))),
    }
}
