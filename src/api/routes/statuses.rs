//! The statuses that a space's users can choose from.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::{EditMode, Status, StatusId},
    services::{List, Paging, Services, StatusEdit},
};

/// List statuses
///
/// They come in the order that they were added.
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Status>)))]
#[get("/v1/statuses")]
pub async fn list_statuses(
    services: Data<Services>,
    access: Access,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Status>>> {
    Ok(Json(services.statuses.list(&access, &paging).await?))
}

/// Get a status
#[utoipa::path(tag = "Directory", responses((status = OK, body = Status)))]
#[get("/v1/statuses/{id}")]
pub async fn get_status(services: Data<Services>, access: Access, id: Path<StatusId>) -> Result<Json<Status>> {
    Ok(Json(services.statuses.get(&access, &id).await?))
}

/// Create or change a status
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = StatusEdit, responses((status = OK, body = Status)))]
#[put("/v1/statuses/{id}")]
pub async fn put_status(
    services: Data<Services>,
    access: Access,
    id: Path<StatusId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<Status>> {
    Ok(Json(services.statuses.put(&access, &id, mode, body.entry(&id, &[])).await?))
}

/// Delete a status
///
/// Users who have it become `available`. Their history keeps it.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/statuses/{id}")]
pub async fn delete_status(services: Data<Services>, access: Access, id: Path<StatusId>) -> Result<HttpResponse> {
    services.statuses.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}
