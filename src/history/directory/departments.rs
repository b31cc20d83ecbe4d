//! The department tree.

use std::collections::BTreeMap;

use rollcall_entity::{department, former_department, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};
use serde_json::{Value, json};

use super::{alerts::check_no_alerts, user_rows::check_unused};
use crate::{
    directory::{Actor, DEPARTMENT_DEPTH, Department, DepartmentId, EditMode, Space, SpaceId, Text},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::History,
            error::Result,
            sql::{among, insert_missing, upsert},
            values::{parse, parse_some, some_string, unreadable},
        },
        jobs::table::{self, Job, JobTask},
    },
    time::Calendar,
};

impl History {
    /// Reads the departments from the database. A cached [`Space`](crate::directory::Space) may lack those that were
    /// created since it was loaded because a token named them.
    pub async fn departments(&self, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
        departments(&self.reader, space).await
    }

    /// Creates or changes a department. A parent that does not exist yet is created. If that changes any department's zone, it also
    /// returns a job for [`Self::rebuild_days`].
    pub async fn edit_department(
        &self,
        space: &SpaceId,
        id: &DepartmentId,
        mode: EditMode,
        edit: impl FnOnce(&mut Department),
        by: &Actor,
    ) -> Result<(Department, Option<Job>)> {
        let transaction = self.begin_write().await?;
        let jobs = table::in_space(&*transaction, space).await?;
        let mut tree = table::after_jobs(self.ensure_space(&transaction, space).await?, &jobs)?;
        tree.departments = departments(&*transaction, space).await?;
        let before = tree.departments.get(id).map(audited);
        let existed = before.is_some();
        mode.check("department", id, existed)?;
        let mut department = tree.departments.remove(id).unwrap_or_default();
        let parent_before = department.parent.clone();
        edit(&mut department);
        if tree.is_within(department.parent.as_ref(), id) {
            let detail = format!("department {:?} cannot lie below itself: choose another parent", &**id);
            return Err(Fault::new(Code::DepartmentCycle, detail).id(id).into());
        }
        tree.departments.insert(id.clone(), department.clone());
        if tree.departments.keys().any(|id| tree.lineage(id).count() > DEPARTMENT_DEPTH) {
            let fault = Fault::new(Code::TooDeep, format!("departments can be nested {DEPARTMENT_DEPTH} deep at most"));
            return Err(fault.limit(DEPARTMENT_DEPTH as u64).into());
        }
        let model = |id: &DepartmentId, department: &Department| department::Model {
            space: space.to_string(),
            id: id.to_string(),
            name: some_string(department.name.as_ref()),
            parent: some_string(department.parent.as_ref()),
            timezone: department.timezone.as_ref().map(|calendar| calendar.name().into()),
        };
        let parent = department.parent.iter().map(|parent| model(parent, &Department::default()));
        insert_missing::<department::Entity>(&*transaction, parent.collect()).await?;
        upsert::<department::Entity>(&*transaction, vec![model(id, &department)]).await?;
        if !existed || department.parent != parent_before {
            // An admin has given it a new place, which replaces any that it had before a deletion.
            former_department::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*transaction).await?;
            break_former_cycle(&*transaction, &tree, id).await?;
        }
        let values = [before, Some(audited(&department))];
        audit::append(&transaction, AuditEntry::of_edit(by, space, "department", id, values)).await?;
        let (zones, mut job) = (tree.zones_following(id), None);
        if zones != tree.zones {
            self.space_for_job(&transaction, space).await?;
            job = Some(table::create(&transaction, space, JobTask::DepartmentZones(zones)).await?);
        }
        transaction.commit().await?;
        Ok((department, job))
    }

    /// Deletes a department that has no users, children or alerts, and returns whether it existed. Past rows keep its id, and
    /// still count under its parent.
    pub async fn delete_department(&self, space: &SpaceId, id: &DepartmentId, by: &Actor) -> Result<bool> {
        let transaction = self.begin_write().await?;
        check_unused(&*transaction, space, user::Column::Department, "department", id).await?;
        let below = department::Column::Space.eq(&**space).and(department::Column::Parent.eq(&**id));
        if let Some(child) = department::Entity::find().filter(below).one(&*transaction).await? {
            let detail = format!("department {:?} lies below {:?}: move or delete it first", child.id, &**id);
            return Err(Fault::new(Code::HasSubdepartments, detail).id(id).value(&child.id).into());
        }
        let key = (space.to_string(), id.to_string());
        let Some(row) = department::Entity::find_by_id(key.clone()).one(&*transaction).await? else { return Ok(false) };
        check_no_alerts(&*transaction, space, ("department", id), |rule| rule.department.as_ref() == Some(id)).await?;
        let values = [Some(audited(&department_of(&row)?.1)), None];
        audit::append(&transaction, AuditEntry::of_edit(by, space, "department", id, values)).await?;
        let former = row.parent.map(|parent| former_department::Model { space: row.space, id: row.id, parent });
        upsert::<former_department::Entity>(&*transaction, Vec::from_iter(former)).await?;
        department::Entity::delete_by_id(key).exec(&*transaction).await?;
        transaction.commit().await.map(|()| true)
    }
}

fn audited(Department { name, parent, timezone }: &Department) -> Value {
    json!({"name": name, "parent": parent, "timezone": timezone})
}

pub async fn departments(db: &impl ConnectionTrait, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
    let rows = department::Entity::find().filter(department::Column::Space.eq(&**space)).all(db).await?;
    rows.iter().map(department_of).collect()
}

pub fn department_of(row: &department::Model) -> Result<(DepartmentId, Department)> {
    let name = row.name.as_deref().map(Text::from);
    let timezone = row.timezone.as_deref().map(Calendar::named).transpose().map_err(unreadable)?;
    Ok((parse(&row.id)?, Department { name, parent: parse_some(row.parent.as_deref())?, timezone }))
}

/// The parent that each deleted department had.
pub async fn former_parents(
    db: &impl ConnectionTrait,
    space: &SpaceId,
) -> Result<BTreeMap<DepartmentId, DepartmentId>> {
    let rows = former_department::Entity::find().filter(former_department::Column::Space.eq(&**space)).all(db).await?;
    rows.iter().map(|row| Ok((parse(&row.id)?, parse(&row.parent)?))).collect()
}

/// If `moved` now lies below a department that once lay below it, forgets that old place. Otherwise the supervisors of
/// `moved` could read the history of the departments above them.
async fn break_former_cycle(db: &impl ConnectionTrait, tree: &Space, moved: &DepartmentId) -> Result<()> {
    let tree = Space { former_parents: former_parents(db, &tree.id).await?, ..tree.clone() };
    let below = tree.subtree(moved);
    let above = Vec::from_iter(tree.lineage(moved).skip(1).filter(|id| below.contains(id)));
    if !above.is_empty() {
        let rows = former_department::Column::Space.eq(&*tree.id).and(among(former_department::Column::Id, &above));
        former_department::Entity::delete_many().filter(rows).exec(db).await?;
    }
    Ok(())
}
