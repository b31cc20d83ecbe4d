//! Spaces, with the small parts of their directory that every node keeps in memory.

use std::collections::BTreeMap;

use jiff::{civil::Date, tz::TimeZone};
use rollcall_entity::{department, space, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{
    Counted, Error, History, Page, Result, Site,
    audit::rebuild_days,
    curves,
    database::Turn,
    rows::{date_number, date_of, from_json, parse, parse_some, some_string, to_json, unreadable},
    sites,
    sql::{insert_missing, upsert},
};
use crate::{
    ledger::Calendar,
    presence::{DepartmentId, SpaceId, Status, StatusId, Text, Time, UserId},
};

/// Keeps walks up the tree short.
const DEPARTMENT_DEPTH: usize = 32;
/// Before any row, and storable as a number.
const NOTHING_SEALED: Date = Date::constant(1, 1, 1);

#[derive(Clone, Debug)]
pub struct Space {
    pub id: SpaceId,
    pub name: Option<Text>,
    pub calendar: Calendar,
    pub public_availability: bool,
    pub site: Site,
    pub statuses: Vec<Status>,
    /// Retention has removed the spans of the days before this one, so they are never summed again.
    pub sealed_before: Date,
    /// When those days end. After a change of zone, that is not when `sealed_before` begins.
    pub sealed_at: Time,
    /// Retention has removed the sessions that ended before this, so those days keep their count of them.
    pub sessions_since: Time,
    pub departments: BTreeMap<DepartmentId, Department>,
    /// For each barred user, the time that a token must have been issued after: never, for one who is disabled.
    pub barred: BTreeMap<UserId, Time>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Department {
    pub name: Option<Text>,
    pub parent: Option<DepartmentId>,
}

impl Space {
    pub fn new(id: SpaceId, timezone: TimeZone) -> Self {
        Self {
            id,
            name: None,
            calendar: Calendar(timezone),
            public_availability: false,
            site: Site::default(),
            statuses: Status::defaults(),
            sealed_before: NOTHING_SEALED,
            sealed_at: Time::default(),
            sessions_since: Time::default(),
            departments: BTreeMap::new(),
            barred: BTreeMap::new(),
        }
    }

    pub fn timezone(&self) -> &str {
        self.calendar.0.iana_name().unwrap_or("UTC")
    }

    pub fn status(&self, id: &StatusId) -> Option<&Status> {
        self.statuses.iter().find(|status| status.id == *id)
    }

    /// The department and those above it.
    fn lineage<'a>(&'a self, department: &'a DepartmentId) -> impl Iterator<Item = &'a DepartmentId> {
        std::iter::successors(Some(department), |id| self.departments.get(*id)?.parent.as_ref())
            .take(DEPARTMENT_DEPTH + 1)
    }

    /// Whether `department` is `top` or lies below it.
    pub fn is_within(&self, department: Option<&DepartmentId>, top: &DepartmentId) -> bool {
        department.is_some_and(|department| self.lineage(department).any(|id| id == top))
    }

    /// `top` and the departments below it.
    pub fn subtree(&self, top: &DepartmentId) -> Vec<DepartmentId> {
        let below = self.departments.keys().filter(|id| *id != top && self.is_within(Some(id), top));
        std::iter::once(top).chain(below).cloned().collect()
    }

    fn of(row: &space::Model) -> Result<Self> {
        Ok(Self {
            name: row.name.as_deref().map(Text::from),
            public_availability: row.public_availability,
            site: from_json(&row.site)?,
            statuses: from_json(&row.statuses)?,
            sealed_before: date_of(row.sealed_before)?,
            sealed_at: Time(row.sealed_at),
            sessions_since: Time(row.sessions_since),
            ..Self::new(parse(&row.id)?, TimeZone::get(&row.timezone).map_err(unreadable)?)
        })
    }

    pub(super) fn model(&self) -> space::Model {
        space::Model {
            id: self.id.to_string(),
            name: some_string(self.name.as_ref()),
            timezone: self.timezone().to_owned(),
            public_availability: self.public_availability,
            site: to_json(&self.site),
            statuses: to_json(&self.statuses),
            sealed_before: date_number(self.sealed_before),
            sealed_at: self.sealed_at.0,
            sessions_since: self.sessions_since.0,
        }
    }
}

impl History {
    /// A space as it is before anyone has changed it.
    pub fn new_space(&self, id: &SpaceId) -> Space {
        Space::new(id.clone(), self.timezone.clone())
    }

    /// For an id that anyone may have made up.
    pub async fn has_space(&self, id: &SpaceId) -> Result<bool> {
        Ok(space::Entity::find_by_id(&**id).one(&self.crowd).await?.is_some())
    }

    pub async fn space(&self, id: &SpaceId) -> Result<Option<Space>> {
        let Some(row) = space::Entity::find_by_id(&**id).one(&self.lookup).await? else { return Ok(None) };
        let barred = user::Entity::find()
            .select_only()
            .columns([user::Column::Id, user::Column::Enabled, user::Column::RevokedAt])
            .filter(user::Column::Space.eq(&**id))
            .filter(user::Column::Enabled.eq(false).or(user::Column::RevokedAt.is_not_null()));
        let barred = barred.into_tuple::<(String, bool, Option<i64>)>().all(&self.lookup).await?;
        let barred = barred.into_iter().map(|(user, enabled, revoked_at)| {
            Ok((parse(&user)?, revoked_at.filter(|_| enabled).map_or(Time::NEVER, Time)))
        });
        let barred = barred.collect::<Result<_>>()?;
        Ok(Some(Space { departments: departments(&self.lookup, id).await?, barred, ..Space::of(&row)? }))
    }

    /// In the order of their ids, and without departments or users.
    pub async fn spaces(&self, page: &Page<SpaceId>) -> Result<Vec<Space>> {
        let after = space::Column::Id.gt(page.after.as_deref().unwrap_or_default());
        let found = space::Entity::find().filter(after).order_by_asc(space::Column::Id).limit(page.limit as u64);
        found.all(&self.reader).await?.iter().map(Space::of).collect()
    }

    pub async fn space_ids(&self) -> Result<Vec<SpaceId>> {
        let ids = space::Entity::find().select_only().column(space::Column::Id).order_by_asc(space::Column::Id);
        ids.into_tuple::<String>().all(&self.reader).await?.iter().map(|id| parse(id)).collect()
    }

    /// Changes a space's own settings and statuses, creating it if need be. `edit` sees no departments or users.
    /// A new zone rebuilds the days, which can take long.
    pub async fn edit_space(&self, id: &SpaceId, edit: impl FnOnce(&mut Space) -> Result<()>) -> Result<Space> {
        let turn = self.turn().await?;
        let mut space = self.ensure_space(&turn, id).await?;
        let zone = space.timezone().to_owned();
        edit(&mut space)?;
        if space.timezone() != zone {
            turn.in_bulk(rebuild_days(&turn, &space)).await?;
            sites::rezone(&*turn, &space).await?;
            curves::mark_all(&*turn, id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
        }
        upsert::<space::Entity>(&*turn, vec![space.model()]).await?;
        turn.commit().await?;
        Ok(space)
    }

    /// Creates or changes a department. A parent that does not exist yet is created.
    pub async fn edit_department(
        &self,
        space: &SpaceId,
        id: &DepartmentId,
        edit: impl FnOnce(&mut Department),
    ) -> Result<Department> {
        let turn = self.turn().await?;
        let mut tree = self.ensure_space(&turn, space).await?;
        tree.departments = departments(&*turn, space).await?;
        let mut department = tree.departments.remove(id).unwrap_or_default();
        edit(&mut department);
        if tree.is_within(department.parent.as_ref(), id) {
            return Err(Error::Invalid(format!(
                "department {:?} cannot lie below itself: choose another parent",
                &**id
            )));
        }
        tree.departments.insert(id.clone(), department.clone());
        if tree.departments.keys().any(|id| tree.lineage(id).count() > DEPARTMENT_DEPTH) {
            return Err(Error::Invalid(format!("departments can be nested {DEPARTMENT_DEPTH} deep at most")));
        }
        let model = |id: &DepartmentId, department: &Department| department::Model {
            space: space.to_string(),
            id: id.to_string(),
            name: some_string(department.name.as_ref()),
            parent: some_string(department.parent.as_ref()),
        };
        let parent = department.parent.iter().map(|parent| model(parent, &Department::default()));
        insert_missing::<department::Entity>(&*turn, parent.collect()).await?;
        upsert::<department::Entity>(&*turn, vec![model(id, &department)]).await?;
        turn.commit().await?;
        Ok(department)
    }

    /// As stored now: the copy in a cached [`Space`] lacks those that only tokens have named since.
    pub async fn departments(&self, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
        departments(&self.reader, space).await
    }

    /// The space's own row, created if it is missing; without departments or users.
    pub(super) async fn ensure_space(&self, turn: &Turn<'_>, id: &SpaceId) -> Result<Space> {
        if let Some(space) = stored_space(&**turn, id).await? {
            return Ok(space);
        }
        let space = self.new_space(id);
        upsert::<space::Entity>(&**turn, vec![space.model()]).await?;
        Ok(space)
    }
}

/// Without departments or users.
pub(super) async fn stored_space(db: &impl ConnectionTrait, id: &SpaceId) -> Result<Option<Space>> {
    space::Entity::find_by_id(&**id).one(db).await?.as_ref().map(Space::of).transpose()
}

async fn departments(db: &impl ConnectionTrait, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
    let rows = department::Entity::find().filter(department::Column::Space.eq(&**space)).all(db).await?;
    let read = |row: &department::Model| {
        let name = row.name.as_deref().map(Text::from);
        Ok((parse(&row.id)?, Department { name, parent: parse_some(row.parent.as_deref())? }))
    };
    rows.iter().map(read).collect()
}
