//! Lists and edits the directory's users.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::{event, user};
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::rust::double_option;

use super::user_rows::{self, blank, load, save, unit_of};
use crate::{
    directory::{
        ANONYMOUS_PREFIX, Abilities, Actor, Capacity, DepartmentId, EditMode, Fact, Key, PositionId, Profile, Skills,
        SpaceId, Text, UserId,
    },
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{CHUNK, among},
            values::parse,
        },
        feed::events::row_about,
        query::filter::{Filter, Page},
        shifts::moves::Moves,
    },
    presence::EventType,
    time::Time,
};

#[derive(Clone, Debug)]
pub struct User {
    pub id: UserId,
    pub profile: Profile,
    pub enabled: bool,
}

impl User {
    fn audited(&self) -> Value {
        let Self { profile, enabled, .. } = self;
        json!({
            "name": profile.name(), "department": profile.department(), "position": profile.position(), "enabled": enabled,
            "skills": profile.skills(), "capacity": profile.capacity(),
        })
    }

    fn of(row: &user::Model) -> Result<Self> {
        Ok(Self { id: parse(&row.id)?, profile: user_rows::profile_of(row)?, enabled: row.enabled })
    }
}

/// `None` leaves a field as it is, and `Some(None)` clears it. A pending import stores these as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserEdit {
    #[serde(with = "double_option", skip_serializing_if = "Option::is_none")]
    pub name: Option<Option<Text>>,
    #[serde(with = "double_option", skip_serializing_if = "Option::is_none")]
    pub department: Option<Option<DepartmentId>>,
    #[serde(with = "double_option", skip_serializing_if = "Option::is_none")]
    pub position: Option<Option<PositionId>>,
    pub enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Box<Skills>>,
    #[serde(skip)]
    pub capacity: Option<Box<Capacity>>,
}

/// One row of an import of users.
#[derive(Debug)]
pub struct ListedUser {
    pub row: u32,
    pub id: UserId,
    pub edit: UserEdit,
}

impl UserEdit {
    fn applied_to(&self, stored: Option<&user::Model>, space: &SpaceId, id: &UserId) -> Result<UserChange> {
        let mut row = stored.cloned().unwrap_or_else(|| blank(space, id));
        self.apply(&mut row)?;
        Ok(UserChange { before: stored.map(User::of).transpose()?, after: User::of(&row)?, row })
    }

    fn apply(&self, row: &mut user::Model) -> Result<()> {
        fn set<T: Clone>(fact: &mut Option<Fact<T>>, given: &Option<Option<T>>) {
            if let Some(value) = given {
                *fact = value.clone().map(|value| Fact { value, issued: None });
            }
        }
        let mut profile = user_rows::profile_of(row)?;
        set(&mut profile.name, &self.name);
        set(&mut profile.department, &self.department);
        set(&mut profile.position, &self.position);
        let abilities = Abilities {
            skills: self.skills.as_deref().unwrap_or(profile.skills()).clone(),
            capacity: self.capacity.as_deref().unwrap_or(profile.capacity()).clone(),
        };
        profile.abilities = (abilities != Abilities::default()).then(|| abilities.into());
        user_rows::set_profile(row, &profile);
        row.enabled = self.enabled.unwrap_or(row.enabled);
        // The stored record has its own copy of the profile, which would otherwise restore a cleared value.
        if row.record.is_some() { user_rows::edit_record(row, |record| record.profile = profile) } else { Ok(()) }
    }
}

impl History {
    /// Refuses, from now on, the user's tokens that were not issued after `at`.
    pub async fn revoke(&self, key: &Key, at: Time, entry: AuditEntry) -> Result<()> {
        let transaction = self.begin_write().await?;
        self.ensure_space(&transaction, &key.space).await?;
        let stored = load(&*transaction, &key.space, std::slice::from_ref(&key.user)).await?.remove(&key.user);
        let row = stored.unwrap_or_else(|| blank(&key.space, &key.user));
        save(&transaction, vec![user::Model { revoked_at: Some(at.0), ..row }]).await?;
        audit::append(&transaction, [entry]).await?;
        transaction.commit().await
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

    pub async fn users(&self, filter: &Filter, page: &Page<UserId>) -> Result<Vec<User>> {
        let after = Condition::all().add_option(page.after.as_ref().map(|after| user::Column::Id.gt(&**after)));
        let found = user::Entity::find()
            .filter(filter.on_directory())
            .filter(after)
            .filter(is_person())
            .order_by_asc(user::Column::Id);
        found.limit(page.limit as u64).all(&self.reader).await?.iter().map(User::of).collect()
    }

    /// The ids of a page of the users who are not disabled.
    pub async fn enabled_users(&self, filter: &Filter, page: &Page<UserId>) -> Result<Vec<UserId>> {
        let after = page.after.as_ref().map(|after| user::Column::Id.gt(&**after));
        let wanted = filter.on_directory().add(user::Column::Enabled.eq(true)).add(is_person()).add_option(after);
        let ids =
            user::Entity::find().select_only().column(user::Column::Id).filter(wanted).order_by_asc(user::Column::Id);
        ids.limit(page.limit as u64)
            .into_tuple::<String>()
            .all(&self.reader)
            .await?
            .iter()
            .map(|id| parse(id))
            .collect()
    }

    pub async fn user(&self, key: &Key) -> Result<Option<User>> {
        let found = user::Entity::find_by_id((key.space.to_string(), key.user.to_string()));
        found.one(&self.reader).await?.as_ref().map(User::of).transpose()
    }

    /// How many of these edits would create or change a user.
    pub async fn count_changes(&self, space: &SpaceId, edits: &[ListedUser]) -> Result<usize> {
        let mut changes = 0;
        for some in edits.chunks(CHUNK) {
            let mut stored = load(&self.reader, space, &Vec::from_iter(some.iter().map(|it| it.id.clone()))).await?;
            for ListedUser { id, edit, .. } in some {
                changes += usize::from(edit.applied_to(stored.remove(id).as_ref(), space, id)?.is_change());
            }
        }
        Ok(changes)
    }

    /// Creates or changes a user, and returns them as edited.
    pub async fn edit_user(&self, key: &Key, mode: EditMode, edit: UserEdit, by: &Actor) -> Result<User> {
        let transaction = self.begin_write().await?;
        self.ensure_space(&transaction, &key.space).await?;
        let stored = load(&*transaction, &key.space, std::slice::from_ref(&key.user)).await?;
        mode.check("user", &key.user, !stored.is_empty())?;
        let change = apply_edits(&transaction, &key.space, &[(key.user.clone(), edit)].into()).await?.remove(0);
        audit::append(&transaction, change.entry(by, &key.space)).await?;
        self.commit_with_events(transaction, Vec::from_iter(change.event())).await.map(|()| change.after)
    }
}

/// Leaves out the entries that only hold an erased user's totals.
fn is_person() -> Expr {
    user::Column::Id.not_between(ANONYMOUS_PREFIX.to_owned(), format!("{ANONYMOUS_PREFIX}g"))
}

pub struct UserChange {
    pub before: Option<User>,
    after: User,
    row: user::Model,
}

impl UserChange {
    /// `None` if nothing changed.
    pub fn entry(&self, by: &Actor, space: &SpaceId) -> Option<AuditEntry> {
        let values = [self.before.as_ref().map(User::audited), Some(self.after.audited())];
        AuditEntry::of_edit(by, space, "user", &self.after.id, values)
    }

    fn is_change(&self) -> bool {
        self.before.as_ref().map(User::audited) != Some(self.after.audited())
    }

    /// `user.changed`, unless nothing changed.
    pub fn event(&self) -> Option<event::Model> {
        let unit = (self.after.profile.department(), self.after.profile.position());
        self.is_change().then(|| row_about(&self.row, unit, EventType::UserChanged, self.after.audited()))
    }
}

/// Creates or changes users.
pub async fn apply_edits(
    transaction: &WriteTransaction<'_>,
    space: &SpaceId,
    edits: &BTreeMap<UserId, UserEdit>,
) -> Result<Vec<UserChange>> {
    let stored = load(&**transaction, space, &Vec::from_iter(edits.keys().cloned())).await?;
    let (mut edited, mut rows, mut moves) = (Vec::new(), Vec::new(), Moves::default());
    for (id, edit) in edits {
        let change = edit.applied_to(stored.get(id), space, id)?;
        rows.extend((stored.get(id) != Some(&change.row)).then(|| change.row.clone()));
        if let Some(before) = stored.get(id) {
            moves.note(&Key { space: space.clone(), user: id.clone() }, unit_of(before), unit_of(&change.row));
        }
        edited.push(change);
    }
    save(transaction, rows).await?;
    moves.apply(&**transaction).await?;
    Ok(edited)
}
