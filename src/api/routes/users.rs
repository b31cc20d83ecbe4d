//! The directory's users, and their erasure.

use std::{collections::BTreeMap, sync::Arc};

use actix_web::{HttpResponse, delete, get, http::StatusCode, put, web::Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actors::{Engine, Node, Task, Visitors},
    api::{
        access::{Access, Who},
        extract::{Body, Path, Query, nullable},
        paging::{List, Paging},
        problem::{Problem, Result},
        to_the_end,
    },
    directory::{DepartmentId, Key, PositionId, SpaceId, Text, UserId},
    history::{self, Erasure},
    live::Signal,
    presence::Input,
};

#[derive(Serialize, ToSchema)]
struct User {
    id: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    enabled: bool,
}

impl From<history::User> for User {
    fn from(history::User { id, profile, enabled }: history::User) -> Self {
        let (department, position) = (profile.department().cloned(), profile.position().cloned());
        Self { id, name: profile.name().cloned(), department, position, enabled }
    }
}

#[derive(Deserialize, ToSchema)]
struct UserEdit {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Text>>,
    /// It is created if it does not exist, as is `position`.
    #[serde(default, deserialize_with = "nullable")]
    department: Option<Option<DepartmentId>>,
    #[serde(default, deserialize_with = "nullable")]
    position: Option<Option<PositionId>>,
    /// False ends the user's sessions and refuses their tokens.
    #[serde(default, deserialize_with = "nullable")]
    enabled: Option<Option<bool>>,
}

/// List users
///
/// A member sees their own entry, and a supervisor also those of their departments.
#[utoipa::path(tag = "Directory", params(Who, Paging), responses((status = OK, body = List<User>)))]
#[get("/v1/users")]
pub async fn list_users(
    access: Access,
    Query(who): Query<Who>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<User>>> {
    let (filter, page) = (access.filter(who).await?, paging.page()?);
    let users = access.node.history.users(&filter, &page).await?;
    Ok(Json(List::of(users, &page, |last| last.id.clone()).map(User::from)))
}

/// Get a user
#[utoipa::path(tag = "Directory", responses((status = OK, body = User)))]
#[get("/v1/users/{id}")]
pub async fn get_user(access: Access, id: Path<UserId>) -> Result<Json<User>> {
    access.caller.may_read_history()?;
    if !access.caller.is(&id) {
        access.may_oversee(&id).await?;
    }
    // A user whom a token has just made is still in the queue.
    access.node.flush_if_reachable().await;
    let found = access.node.history.user(&access.key(id.clone())).await?;
    Ok(Json(found.ok_or_else(|| Problem::not_found("user", &id))?.into()))
}

/// Create or change a user
///
/// Tokens no longer replace a value that is set here. An online user's time is split at this moment.
#[utoipa::path(tag = "Directory", request_body = UserEdit, responses((status = OK, body = User)))]
#[put("/v1/users/{id}")]
pub async fn put_user(access: Access, id: Path<UserId>, body: Body) -> Result<Json<User>> {
    access.caller.may_administer()?;
    let UserEdit { name, department, position, enabled } = body.json()?;
    let edit =
        history::UserEdit { name, department, position, enabled: enabled.map(|enabled| enabled.unwrap_or(true)) };
    to_the_end(async move {
        let (node, key, bars) = (&access.node, access.key(id.into_inner()), edit.enabled.is_some());
        node.flush().await?;
        let edited = node.history.edit_users(&key.space, &BTreeMap::from([(key.user.clone(), edit)])).await?.pop();
        let user = edited.ok_or_else(|| Problem::not_found("user", &key.user))?;
        if bars {
            node.signal(Signal::Space(key.space.clone())).await?;
        }
        node.engine.ask(&key, Task::Amend(Input::Directory(Box::new(user.profile.clone())))).await?;
        if !user.enabled {
            node.engine.ask(&key, Task::Amend(Input::Kick)).await?;
        }
        node.flush_if_reachable().await;
        Ok(Json(user.into()))
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Erasing {
    /// Needed if there is history, which is then erased for good.
    #[serde(default)]
    erase: bool,
}

/// Delete a user
#[utoipa::path(tag = "Directory", params(Erasing), responses((status = NO_CONTENT)))]
#[delete("/v1/users/{id}")]
pub async fn delete_user(access: Access, id: Path<UserId>, Query(erasing): Query<Erasing>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    let key = access.key(id.into_inner());
    access.node.flush().await?;
    access.node.history.user(&key).await?.ok_or_else(|| Problem::not_found("user", &key.user))?;
    erasing.erase(access.node, Erasure { space: key.space, user: Some(key.user) }).await
}

impl Erasing {
    /// Removes a user or a space from everywhere. If it fails midway they are left disabled, and it can be repeated.
    pub(super) async fn erase(self, node: Arc<Node>, erasure: Erasure) -> Result<HttpResponse> {
        if !self.erase && node.history.has_history(&erasure).await? {
            let detail = "there is history, which deleting would erase for good; confirm that with erase=true";
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
        to_the_end(async move {
            let space = &erasure.space;
            node.history.bar(&erasure).await?;
            node.signal(Signal::Space(space.clone())).await?;
            let users = match &erasure.user {
                Some(user) => vec![user.clone()],
                None => everyone(&node.engine, space).await?,
            };
            erase_live(&node.engine, space, users).await?;
            node.history.erase(&erasure).await?;
            node.signal(Signal::Space(space.clone())).await?;
            if erasure.user.is_none() {
                // Now that the space is gone no more arrive, and history drops what these leave.
                let Visitors { engine, sites, .. } = &*node.visitors;
                erase_live(engine, space, everyone(engine, space).await?).await?;
                sites.write_bots().await?;
            }
            Ok(HttpResponse::NoContent().finish())
        })
        .await
    }
}

async fn everyone(engine: &Engine, space: &SpaceId) -> Result<Vec<UserId>> {
    Ok(engine.store.roster(space).await?.into_iter().map(|(user, _)| user).collect())
}

/// Ends the users' sessions, blanks their records, and waits until history has heard the last of them.
async fn erase_live(engine: &Arc<Engine>, space: &SpaceId, users: Vec<UserId>) -> Result<()> {
    for input in [Input::Kick, Input::Erase] {
        let task = |user: &UserId| (Key { space: space.clone(), user: user.clone() }, Task::Apply(input.clone()));
        engine.each(users.iter().map(task)).await?;
    }
    Ok(engine.flush().await?)
}
