//! The department tree.

use std::collections::BTreeMap;

use rollcall_entity::{department, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};

use super::user_rows::check_unused;
use crate::{
    directory::{DEPARTMENT_DEPTH, Department, DepartmentId, SpaceId, Text},
    history::db::{
        database::History,
        error::{Error, Result},
        sql::{insert_missing, upsert},
        values::{parse, parse_some, some_string},
    },
};

impl History {
    /// Reads the departments from the database. A cached [`Space`](crate::directory::Space) may lack those that were
    /// created since it was loaded because a token named them.
    pub async fn departments(&self, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
        departments(&self.reader, space).await
    }

    /// Creates or changes a department. A parent that does not exist yet is created.
    pub async fn edit_department(
        &self,
        space: &SpaceId,
        id: &DepartmentId,
        edit: impl FnOnce(&mut Department),
    ) -> Result<Department> {
        let transaction = self.begin_write().await?;
        let mut tree = self.ensure_space(&transaction, space).await?;
        tree.departments = departments(&*transaction, space).await?;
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
        insert_missing::<department::Entity>(&*transaction, parent.collect()).await?;
        upsert::<department::Entity>(&*transaction, vec![model(id, &department)]).await?;
        transaction.commit().await?;
        Ok(department)
    }

    /// Deletes a department that has no users or children, and returns whether it existed. Past rows keep its id.
    pub async fn delete_department(&self, space: &SpaceId, id: &DepartmentId) -> Result<bool> {
        let transaction = self.begin_write().await?;
        check_unused(&*transaction, space, user::Column::Department, "department", id).await?;
        let below = department::Column::Space.eq(&**space).and(department::Column::Parent.eq(&**id));
        if let Some(child) = department::Entity::find().filter(below).one(&*transaction).await? {
            return Err(Error::InUse(format!(
                "department {:?} lies below {:?}: move or delete it first",
                child.id, &**id
            )));
        }
        let deleted = department::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*transaction).await?;
        transaction.commit().await?;
        Ok(deleted.rows_affected > 0)
    }
}

pub async fn departments(db: &impl ConnectionTrait, space: &SpaceId) -> Result<BTreeMap<DepartmentId, Department>> {
    let rows = department::Entity::find().filter(department::Column::Space.eq(&**space)).all(db).await?;
    let read = |row: &department::Model| {
        let name = row.name.as_deref().map(Text::from);
        Ok((parse(&row.id)?, Department { name, parent: parse_some(row.parent.as_deref())? }))
    };
    rows.iter().map(read).collect()
}
