//! Positions.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path},
        list::Listing,
        problem::Result,
    },
    auth::Access,
    directory::{EditMode, PositionId},
    services::{List, Position, PositionEdit, Services, Tabular},
};

impl Tabular for Position {
    const NAME: &str = "positions";
    const COLUMNS: &str = "id name";
}

/// List positions
#[utoipa::path(tag = "Directory", params(Listing), responses((status = OK, body = List<Position>)))]
#[get("/v1/positions")]
pub async fn list_positions(services: Data<Services>, access: Access, listing: Listing) -> Result<HttpResponse> {
    listing.answer(&access, services.positions.list(&access)?).await
}

/// Get a position
#[utoipa::path(tag = "Directory", responses((status = OK, body = Position)))]
#[get("/v1/positions/{id}")]
pub async fn get_position(services: Data<Services>, access: Access, id: Path<PositionId>) -> Result<Json<Position>> {
    Ok(Json(services.positions.get(&access, &id).await?))
}

/// Create or rename a position
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = PositionEdit, responses((status = OK, body = Position)))]
#[put("/v1/positions/{id}")]
pub async fn put_position(
    services: Data<Services>,
    access: Access,
    id: Path<PositionId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<Position>> {
    Ok(Json(services.positions.put(&access, &id, mode, body.entry(&id, &[])).await?))
}

/// Delete a position
///
/// No user may have it. The hours recorded under it stay.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/positions/{id}")]
pub async fn delete_position(services: Data<Services>, access: Access, id: Path<PositionId>) -> Result<HttpResponse> {
    services.positions.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}
