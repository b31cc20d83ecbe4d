//! Lists and changes the statuses that a space's users can choose from.

use std::sync::Arc;

use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::{
    edits::{given_label, update},
    error::{Error, Result, Submitted},
    paging::{List, Paging},
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{EditMode, INITIAL, Space, Status, StatusId, Text},
    fault::{Code, Fault},
    history::{History, SpaceCache},
    presence::Input,
};

const STATUSES_PER_SPACE: usize = 100;

#[derive(Deserialize, ToSchema)]
pub struct StatusEdit {
    /// The id, if there is none.
    #[serde(default, with = "double_option")]
    label: Option<Option<Text>>,
    #[serde(default, with = "double_option")]
    takes_work: Option<Option<bool>>,
    #[serde(default, with = "double_option")]
    holds_active: Option<Option<bool>>,
    /// True by default, except for `break`.
    #[serde(default, with = "double_option")]
    is_work: Option<Option<bool>>,
    /// True by default. With false, only a supervisor, an admin or a key can set it.
    #[serde(default, with = "double_option")]
    self_set: Option<Option<bool>>,
}

impl StatusEdit {
    fn apply(self, id: &StatusId, mode: EditMode, statuses: &mut Vec<Status>) -> Result<(), Fault> {
        mode.check("status", id, statuses.iter().any(|status| status.id == *id))?;
        let blank = Status::new(id.clone(), (**id).into());
        let index = statuses.iter().position(|status| status.id == *id).unwrap_or_else(|| {
            statuses.push(blank.clone());
            statuses.len() - 1
        });
        let status = &mut statuses[index];
        let flags = (status.takes_work, status.holds_active);
        update(&mut status.label, given_label("label", self.label)?.map(|label| label.unwrap_or(blank.label)));
        update(&mut status.takes_work, self.takes_work.map(Option::unwrap_or_default));
        update(&mut status.holds_active, self.holds_active.map(Option::unwrap_or_default));
        update(&mut status.is_work, self.is_work.map(|given| given.unwrap_or(blank.is_work)));
        update(&mut status.self_set, self.self_set.map(|given| given.unwrap_or(blank.self_set)));
        let restricts_initial = **id == *INITIAL && !(status.is_work && status.self_set);
        if status.is_built_in() && flags != (status.takes_work, status.holds_active) || restricts_initial {
            return Err(built_in(id));
        }
        if statuses.len() > STATUSES_PER_SPACE {
            let fault = Fault::new(Code::TooMany, format!("a space may have {STATUSES_PER_SPACE} statuses"));
            return Err(fault.kind("status").limit(STATUSES_PER_SPACE as u64));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct StatusService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub spaces: Arc<SpaceCache>,
    pub signals: Signals,
}

impl StatusService {
    /// In the order in which they were added.
    pub async fn list(&self, access: &Access, paging: &Paging) -> Result<List<Status>> {
        access.caller.may_read_settings()?;
        let numbered = access.space.statuses.iter().cloned().enumerate();
        Ok(paging.slice(numbered, |(number, _)| number)?.map(|(_, status)| status))
    }

    pub async fn get(&self, access: &Access, id: &StatusId) -> Result<Status> {
        access.caller.may_read_settings()?;
        find(&access.space, id)
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &StatusId,
        mode: EditMode,
        edit: Submitted<StatusEdit>,
    ) -> Result<Status> {
        access.caller.may_administer()?;
        let edit = edit?;
        find(&self.redefine(access, |statuses| edit.apply(id, mode, statuses)).await?, id)
    }

    pub async fn delete(&self, access: &Access, id: &StatusId) -> Result<()> {
        access.caller.may_administer()?;
        if find(&*self.spaces.reload(&access.space.id).await?, id)?.is_built_in() {
            return Err(built_in(id).into());
        }
        let remove = |statuses: &mut Vec<Status>| {
            statuses.retain(|status| status.id != *id);
            Ok(())
        };
        self.redefine(access, remove).await.map(drop)
    }

    /// Stores new definitions, and hands them to everyone who has chosen a status. The live store has all of those.
    async fn redefine(
        &self,
        access: &Access,
        edit: impl FnOnce(&mut Vec<Status>) -> Result<(), Fault>,
    ) -> Result<Space> {
        let space = self.history.edit_statuses(&access.space.id, edit, &access.actor()).await?;
        self.signals.space_changed(&space.id).await?;
        let input = Input::Statuses(space.statuses.as_slice().into());
        let chosen =
            self.engine.store.records_of(&space.id).await?.into_iter().filter(|(_, record)| !record.is_dormant());
        self.engine.each(chosen.map(|(user, _)| (access.key(user), Task::Amend(input.clone())))).await?;
        Ok(space)
    }
}

fn built_in(id: &StatusId) -> Fault {
    Fault::new(Code::BuiltIn, "`available` and `invisible` are built in: only their labels, and `is_work` and `self_set` of `invisible`, can change")
        .kind("status")
        .id(id)
}

fn find(space: &Space, id: &StatusId) -> Result<Status> {
    space.status(id).cloned().ok_or_else(|| Error::not_found("status", id))
}
