//! Positions.

use actix_web::{HttpResponse, delete, get, put, web::Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    api::{
        access::Access,
        extract::{Body, Path, Query, nullable},
        paging::{List, Paging},
        problem::{Problem, Result},
    },
    directory::{PositionId, Text},
};

#[derive(Serialize, ToSchema)]
struct Position {
    id: PositionId,
    name: Option<Text>,
}

#[derive(Deserialize, ToSchema)]
struct PositionEdit {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Text>>,
}

/// List positions
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Position>)))]
#[get("/v1/positions")]
pub async fn list_positions(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Position>>> {
    access.caller.may_see_space()?;
    let positions = access.node.history.positions(&access.space.id).await?;
    Ok(Json(paging.slice(positions, |(id, _)| id)?.map(|(id, name)| Position { id, name })))
}

/// Get a position
#[utoipa::path(tag = "Directory", responses((status = OK, body = Position)))]
#[get("/v1/positions/{id}")]
pub async fn get_position(access: Access, id: Path<PositionId>) -> Result<Json<Position>> {
    access.caller.may_see_space()?;
    let found = access.node.history.positions(&access.space.id).await?.remove_entry(&*id);
    found.map(|(id, name)| Json(Position { id, name })).ok_or_else(|| Problem::not_found("position", &id))
}

/// Create or rename a position
#[utoipa::path(tag = "Directory", request_body = PositionEdit, responses((status = OK, body = Position)))]
#[put("/v1/positions/{id}")]
pub async fn put_position(access: Access, id: Path<PositionId>, body: Body) -> Result<Json<Position>> {
    access.caller.may_administer()?;
    let name = access.node.history.edit_position(&access.space.id, &id, body.json::<PositionEdit>()?.name).await?;
    Ok(Json(Position { id: id.into_inner(), name }))
}

/// Delete a position
///
/// No user may have it. The hours recorded under it stay.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/positions/{id}")]
pub async fn delete_position(access: Access, id: Path<PositionId>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    access.node.flush().await?;
    let deleted = access.node.history.delete_position(&access.space.id, &id).await?;
    deleted.then(|| HttpResponse::NoContent().finish()).ok_or_else(|| Problem::not_found("position", &id))
}
