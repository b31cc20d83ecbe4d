//! Lists and changes the department tree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::{
    common::{
        edits::{given_label, update},
        error::{Error, Result, Submitted},
        pages::Pages,
        signals::Signals,
    },
    exports::Tabular,
    spaces::SpaceService,
};
use crate::{
    actors::persistence::Persistence,
    auth::Access,
    directory::{Department, DepartmentId, EditMode, Space, Text, refuse_blank},
    history::History,
    time::Calendar,
    work_pools::to_the_end,
};

#[derive(Deserialize, ToSchema)]
pub struct DepartmentEdit {
    #[serde(default, with = "double_option")]
    name: Option<Option<Text>>,
    /// It is created if it does not exist.
    #[serde(default, with = "double_option")]
    parent: Option<Option<DepartmentId>>,
    /// An IANA name, which the departments below inherit. The days that are not locked are summed again in it.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    timezone: Option<Option<Calendar>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Department)]
pub struct ShownDepartment {
    id: DepartmentId,
    name: Option<Text>,
    parent: Option<DepartmentId>,
    /// Its own, if it has one.
    #[schema(value_type = Option<String>)]
    timezone: Option<Calendar>,
    /// That of its days: its own, or else the nearest one above it, or else the space's.
    #[schema(value_type = String)]
    effective_timezone: Calendar,
}

impl ShownDepartment {
    fn of(space: &Space, (id, Department { name, parent, timezone }): (DepartmentId, Department)) -> Self {
        Self { effective_timezone: space.calendar_of(Some(&id)).clone(), id, name, parent, timezone }
    }
}

impl Tabular for ShownDepartment {
    const NAME: &str = "departments";
    const COLUMNS: &str = "id name parent timezone";
}

#[derive(Clone)]
pub struct DepartmentService {
    pub history: Arc<History>,
    pub persistence: Persistence,
    pub signals: Signals,
    pub spaces: SpaceService,
}

impl DepartmentService {
    pub fn list(&self, access: &Access) -> Result<Pages<ShownDepartment>> {
        access.caller.may_read_directory()?;
        let (history, space) = (self.history.clone(), access.space.clone());
        Ok(Pages::new(async move |paging| {
            let page = paging.slice(history.departments(&space.id).await?, |(id, _)| id)?;
            Ok(page.map(|department| ShownDepartment::of(&space, department)))
        }))
    }

    pub async fn get(&self, access: &Access, id: &DepartmentId) -> Result<ShownDepartment> {
        access.caller.may_read_directory()?;
        let found = self.history.departments(&access.space.id).await?.remove_entry(id);
        Ok(ShownDepartment::of(&access.space, found.ok_or_else(|| Error::not_found("department", id))?))
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &DepartmentId,
        mode: EditMode,
        edit: Submitted<DepartmentEdit>,
    ) -> Result<ShownDepartment> {
        access.caller.may_edit_directory()?;
        let DepartmentEdit { name, parent, timezone } = edit?;
        let name = given_label("name", name)?;
        refuse_blank("parent", parent.iter().flatten().next())?;
        // Held until the days are rebuilt, so that one caller cannot queue any number of jobs.
        let may_rebuild = timezone.is_some() || !access.space.zones.is_empty();
        let place = may_rebuild.then(|| self.spaces.long_writes.reserve_for(access.caller.owner())).transpose()?;
        let edit = move |department: &mut Department| {
            update(&mut department.name, name);
            update(&mut department.parent, parent);
            update(&mut department.timezone, timezone);
        };
        let (service, space, id, by) = (self.clone(), access.space.id.clone(), id.clone(), access.actor());
        to_the_end(async move {
            let _place = place;
            let (department, job) = service.history.edit_department(&space, &id, mode, edit, &by).await?;
            service.signals.space_changed(&space).await?;
            if let Some(job) = job {
                service.spaces.finish_rebuild(&job).await.map_err(Error::unfinished)?;
            }
            Ok(ShownDepartment::of(&*service.signals.spaces.get(&space).await?, (id, department)))
        })
        .await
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
