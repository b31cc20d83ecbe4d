//! Lists and changes the department tree.

use std::sync::Arc;

use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::{
    edits::{given_label, update},
    error::{Error, Result, Submitted},
    pages::Pages,
    signals::Signals,
};
use crate::{
    actors::persistence::Persistence,
    auth::Access,
    directory::{Department, DepartmentId, EditMode, Text, refuse_blank},
    history::History,
};

#[derive(Deserialize, ToSchema)]
pub struct DepartmentEdit {
    #[serde(default, with = "double_option")]
    name: Option<Option<Text>>,
    /// It is created if it does not exist.
    #[serde(default, with = "double_option")]
    parent: Option<Option<DepartmentId>>,
}

#[derive(Clone)]
pub struct DepartmentService {
    pub history: Arc<History>,
    pub persistence: Persistence,
    pub signals: Signals,
}

impl DepartmentService {
    pub fn list(&self, access: &Access) -> Result<Pages<(DepartmentId, Department)>> {
        access.caller.may_read_directory()?;
        let (history, space) = (self.history.clone(), access.space.id.clone());
        Ok(Pages::new(async move |paging| paging.slice(history.departments(&space).await?, |(id, _)| id)))
    }

    pub async fn get(&self, access: &Access, id: &DepartmentId) -> Result<(DepartmentId, Department)> {
        access.caller.may_read_directory()?;
        let found = self.history.departments(&access.space.id).await?.remove_entry(id);
        found.ok_or_else(|| Error::not_found("department", id))
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &DepartmentId,
        mode: EditMode,
        edit: Submitted<DepartmentEdit>,
    ) -> Result<(DepartmentId, Department)> {
        access.caller.may_edit_directory()?;
        let DepartmentEdit { name, parent } = edit?;
        let name = given_label("name", name)?;
        refuse_blank("parent", parent.iter().flatten().next())?;
        let edit = |department: &mut Department| {
            update(&mut department.name, name);
            update(&mut department.parent, parent);
        };
        let department = self.history.edit_department(&access.space.id, id, mode, edit, &access.actor()).await?;
        self.signals.space_changed(&access.space.id).await?;
        Ok((id.clone(), department))
    }

    pub async fn delete(&self, access: &Access, id: &DepartmentId) -> Result<()> {
        access.caller.may_edit_directory()?;
        // A user whom a token has just put in the department may still be in the queue.
        self.persistence.flush().await?;
        if !self.history.delete_department(&access.space.id, id, &access.actor()).await? {
            return Err(Error::not_found("department", id));
        }
        self.signals.space_changed(&access.space.id).await
    }
}
