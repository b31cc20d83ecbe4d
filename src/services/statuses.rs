//! Lists and changes the statuses that a space's users can choose from.

use std::sync::Arc;

use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::{
    edits::update,
    error::{Error, Result, Submitted},
    paging::{List, Paging},
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Space, Status, StatusId, Text},
    history::{self, History, SpaceCache},
    presence::Input,
};

const STATUSES_PER_SPACE: usize = 100;
const BUILT_IN: &str = "`available` and `invisible` are built in: only their labels can change";

#[derive(Deserialize, ToSchema)]
pub struct StatusEdit {
    /// The id, if there is none.
    #[serde(default, with = "double_option")]
    label: Option<Option<Text>>,
    #[serde(default, with = "double_option")]
    takes_work: Option<Option<bool>>,
    #[serde(default, with = "double_option")]
    holds_active: Option<Option<bool>>,
}

impl StatusEdit {
    fn apply(self, id: &StatusId, statuses: &mut Vec<Status>) -> Result<(), String> {
        let blank = Status { id: id.clone(), label: (**id).into(), takes_work: false, holds_active: false };
        let index = statuses.iter().position(|status| status.id == *id).unwrap_or_else(|| {
            statuses.push(blank.clone());
            statuses.len() - 1
        });
        let status = &mut statuses[index];
        let flags = (status.takes_work, status.holds_active);
        update(&mut status.label, self.label.map(|label| label.unwrap_or(blank.label)));
        update(&mut status.takes_work, self.takes_work.map(Option::unwrap_or_default));
        update(&mut status.holds_active, self.holds_active.map(Option::unwrap_or_default));
        if status.is_built_in() && flags != (status.takes_work, status.holds_active) {
            return Err(BUILT_IN.into());
        }
        if statuses.len() > STATUSES_PER_SPACE {
            return Err(format!("a space may have {STATUSES_PER_SPACE} statuses"));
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
        access.caller.may_see_space()?;
        let numbered = access.space.statuses.iter().cloned().enumerate();
        Ok(paging.slice(numbered, |(number, _)| number)?.map(|(_, status)| status))
    }

    pub async fn get(&self, access: &Access, id: &StatusId) -> Result<Status> {
        access.caller.may_see_space()?;
        find(&access.space, id)
    }

    pub async fn put(&self, access: &Access, id: &StatusId, edit: Submitted<StatusEdit>) -> Result<Status> {
        access.caller.may_administer()?;
        let edit = edit?;
        find(&self.redefine(access, |statuses| edit.apply(id, statuses)).await?, id)
    }

    pub async fn delete(&self, access: &Access, id: &StatusId) -> Result<()> {
        access.caller.may_administer()?;
        if find(&*self.spaces.reload(&access.space.id).await?, id)?.is_built_in() {
            return Err(Error::invalid(BUILT_IN));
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
        edit: impl FnOnce(&mut Vec<Status>) -> Result<(), String>,
    ) -> Result<Space> {
        let edit = |space: &mut Space| edit(&mut space.statuses).map_err(history::Error::Invalid);
        let space = self.history.edit_space(&access.space.id, edit).await?;
        self.signals.space_changed(&space.id).await?;
        let input = Input::Statuses(space.statuses.as_slice().into());
        let chosen =
            self.engine.store.records_of(&space.id).await?.into_iter().filter(|(_, record)| !record.is_dormant());
        self.engine.each(chosen.map(|(user, _)| (access.key(user), Task::Amend(input.clone())))).await?;
        Ok(space)
    }
}

fn find(space: &Space, id: &StatusId) -> Result<Status> {
    space.status(id).cloned().ok_or_else(|| Error::not_found("status", id))
}
