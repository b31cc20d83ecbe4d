//! The statuses that a space's users can choose from.

use std::sync::Arc;

use actix_web::{HttpResponse, delete, get, put, web::Json};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    actors::Task,
    api::{
        access::Access,
        extract::{Body, Path, Query, nullable, update},
        paging::{List, Paging},
        problem::{Problem, Result},
    },
    directory::{self, Status, StatusId, Text},
    history::{self, Error::Invalid},
    live::Signal,
    presence::Input,
};

const STATUSES_PER_SPACE: usize = 100;
const BUILT_IN: &str = "`available` and `invisible` are built in: only their labels can change";

#[derive(Deserialize, ToSchema)]
struct StatusEdit {
    /// The id, if there is none.
    #[serde(default, deserialize_with = "nullable")]
    label: Option<Option<Text>>,
    #[serde(default, deserialize_with = "nullable")]
    takes_work: Option<Option<bool>>,
    #[serde(default, deserialize_with = "nullable")]
    holds_active: Option<Option<bool>>,
}

/// List statuses
///
/// They come in the order that they were added.
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Status>)))]
#[get("/v1/statuses")]
pub async fn list_statuses(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Status>>> {
    access.caller.may_see_space()?;
    let numbered = access.space.statuses.iter().cloned().enumerate();
    Ok(Json(paging.slice(numbered, |(number, _)| number)?.map(|(_, status)| status)))
}

/// Get a status
#[utoipa::path(tag = "Directory", responses((status = OK, body = Status)))]
#[get("/v1/statuses/{id}")]
pub async fn get_status(access: Access, id: Path<StatusId>) -> Result<Json<Status>> {
    access.caller.may_see_space()?;
    found(&access.space, &id)
}

/// Create or change a status
#[utoipa::path(tag = "Directory", request_body = StatusEdit, responses((status = OK, body = Status)))]
#[put("/v1/statuses/{id}")]
pub async fn put_status(access: Access, id: Path<StatusId>, body: Body) -> Result<Json<Status>> {
    access.caller.may_administer()?;
    let edit: StatusEdit = body.json()?;
    let space = redefine(&access, |statuses| {
        let blank = Status { id: id.clone(), label: (**id).into(), takes_work: false, holds_active: false };
        let index = statuses.iter().position(|status| status.id == *id).unwrap_or_else(|| {
            statuses.push(blank.clone());
            statuses.len() - 1
        });
        let status = &mut statuses[index];
        let flags = (status.takes_work, status.holds_active);
        update(&mut status.label, edit.label.map(|label| label.unwrap_or(blank.label)));
        update(&mut status.takes_work, edit.takes_work.map(Option::unwrap_or_default));
        update(&mut status.holds_active, edit.holds_active.map(Option::unwrap_or_default));
        if status.is_built_in() && flags != (status.takes_work, status.holds_active) {
            return Err(Invalid(BUILT_IN.into()));
        }
        if statuses.len() > STATUSES_PER_SPACE {
            return Err(Invalid(format!("a space may have {STATUSES_PER_SPACE} statuses")));
        }
        Ok(())
    });
    found(&space.await?, &id)
}

/// Delete a status
///
/// Users who have it become `available`. Their history keeps it.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/statuses/{id}")]
pub async fn delete_status(access: Access, id: Path<StatusId>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    if found(&*access.node.spaces.reload(&access.space.id).await, &id)?.is_built_in() {
        return Err(Problem::unprocessable(BUILT_IN));
    }
    let removal = |statuses: &mut Vec<Status>| {
        statuses.retain(|status| status.id != *id);
        Ok(())
    };
    redefine(&access, removal).await?;
    Ok(HttpResponse::NoContent().finish())
}

fn found(space: &directory::Space, id: &StatusId) -> Result<Json<Status>> {
    space.status(id).cloned().map(Json).ok_or_else(|| Problem::not_found("status", id))
}

/// Stores new definitions and hands them to everyone who has chosen a status; the live store has all of those.
async fn redefine(
    access: &Access,
    edit: impl FnOnce(&mut Vec<Status>) -> history::Result<()>,
) -> Result<directory::Space> {
    let node = &access.node;
    let space = node.history.edit_space(&access.space.id, |space| edit(&mut space.statuses)).await?;
    node.signal(Signal::Space(space.id.clone())).await?;
    let statuses: Arc<[Status]> = space.statuses.as_slice().into();
    let chosen = node.engine.store.roster(&space.id).await?.into_iter().filter(|(_, record)| !record.is_dormant());
    node.engine
        .each(chosen.map(|(user, _)| (access.key(user), Task::Amend(Input::Statuses(statuses.clone())))))
        .await?;
    Ok(space)
}
