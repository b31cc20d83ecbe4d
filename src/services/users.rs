//! Lists and changes the directory's users.

use std::sync::Arc;

use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::{
    edits::{given_label, given_map},
    error::{Error, Result, Submitted},
    flush::Flusher,
    pages::Pages,
    paging::List,
    permissions::{Permissions, Who},
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Actor, Capacity, DepartmentId, EditMode, Key, PositionId, Skills, Text, UserId, refuse_blank},
    history::{self, History, User},
    presence::Input,
    work_pools::to_the_end,
};

#[derive(Deserialize, ToSchema)]
pub struct UserEdit {
    #[serde(default, with = "double_option")]
    name: Option<Option<Text>>,
    /// It is created if it does not exist, as is `position`.
    #[serde(default, with = "double_option")]
    department: Option<Option<DepartmentId>>,
    #[serde(default, with = "double_option")]
    position: Option<Option<PositionId>>,
    /// False ends the user's sessions and refuses their tokens.
    #[serde(default, with = "double_option")]
    enabled: Option<Option<bool>>,
    #[serde(default, with = "double_option")]
    skills: Option<Option<Skills>>,
    /// It replaces the whole of the stored one. Lowering it ends no assignment.
    #[serde(default, deserialize_with = "given_map")]
    capacity: Option<Option<Capacity>>,
}

#[derive(Clone)]
pub struct UserService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub signals: Signals,
    pub flusher: Flusher,
}

impl UserService {
    pub async fn list(&self, access: &Access, who: Who) -> Result<Pages<User>> {
        let (filter, history) = (self.permissions.filter_of_users(access, who).await?, self.history.clone());
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            Ok(List::of(history.users(&filter, &page).await?, &page, |last| last.id.clone()))
        }))
    }

    pub async fn get(&self, access: &Access, id: &UserId) -> Result<User> {
        access.caller.may_read_users()?;
        if !access.caller.is(id) {
            self.permissions.may_oversee(access, id).await?;
        }
        // A user whom a token has just created is still in the queue.
        self.flusher.flush_if_quick().await;
        self.history.user(&access.key(id.clone())).await?.ok_or_else(|| Error::not_found("user", id))
    }

    pub async fn put(&self, access: &Access, id: &UserId, mode: EditMode, edit: Submitted<UserEdit>) -> Result<User> {
        access.caller.may_edit_directory()?;
        let UserEdit { name, department, position, enabled, skills, capacity } = edit?;
        let name = given_label("name", name)?;
        refuse_blank("department", department.iter().flatten().next())?;
        refuse_blank("position", position.iter().flatten().next())?;
        let edit = history::UserEdit {
            name,
            department,
            position,
            enabled: enabled.map(|enabled| enabled.unwrap_or(true)),
            skills: skills.map(|skills| skills.unwrap_or_default().into()),
            capacity: capacity.map(|capacity| capacity.unwrap_or_default().into()),
        };
        let (service, key, by) = (self.clone(), access.key(id.clone()), access.actor());
        to_the_end(async move { service.apply(&key, mode, edit, &by).await }).await
    }

    /// Changes the directory first, and then the user's live record.
    async fn apply(&self, key: &Key, mode: EditMode, edit: history::UserEdit, by: &Actor) -> Result<User> {
        let changes_ban = edit.enabled.is_some();
        self.engine.persistence.flush().await?;
        let user = self.history.edit_user(key, mode, edit, by).await?;
        if changes_ban {
            self.signals.space_changed(&key.space).await?;
        }
        self.engine.ask(key, Task::Amend(Input::Directory(Box::new(user.profile.clone())))).await?;
        if !user.enabled {
            self.engine.ask(key, Task::Amend(Input::Kick)).await?;
        }
        self.flusher.flush_if_quick().await;
        Ok(user)
    }
}
