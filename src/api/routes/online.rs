//! Who is here now.

use actix_web::{
    HttpRequest, get,
    web::{Data, Json},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        access::{InSpace, access_of},
        extract::{Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::{RoomId, UserId},
    presence::{Presence, ShownCounts, ShownPresence},
    services::{ForWork, List, Me, Paging, Room, Services, Wanted, Who},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InRoom {
    room: Option<RoomId>,
}

/// List who is online
#[utoipa::path(tag = "Presence", params(Who, InRoom, Wanted, ForWork, Paging), responses((status = OK, body = List<ShownPresence>)))]
#[get("/v1/online")]
pub async fn online(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(InRoom { room }): Query<InRoom>,
    Query(wanted): Query<Wanted>,
    Query(for_work): Query<ForWork>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<ShownPresence>>> {
    Ok(Json(services.online.list(&access, &who, room.as_ref(), wanted, for_work, &paging).await?))
}

/// Count who is online
#[utoipa::path(tag = "Presence", params(Who, InRoom, ForWork), responses((status = OK, body = ShownCounts)))]
#[get("/v1/counts")]
pub async fn counts(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(InRoom { room }): Query<InRoom>,
    Query(for_work): Query<ForWork>,
) -> Result<Json<ShownCounts>> {
    Ok(Json(services.online.counts(&access, &who, room.as_ref(), for_work).await?))
}

#[derive(Serialize, ToSchema)]
struct Availability {
    available: bool,
}

/// Ask whether anyone can take work
///
/// Needs no credential where the space has `public_availability`.
#[utoipa::path(tag = "Presence", params(Who, ForWork), security((), ("bearer" = [])), responses((status = OK, body = Availability)))]
#[get("/v1/available")]
pub async fn available(
    services: Data<Services>,
    request: HttpRequest,
    Query(InSpace { space }): Query<InSpace>,
    Query(who): Query<Who>,
    Query(for_work): Query<ForWork>,
) -> Result<Json<Availability>> {
    let access = access_of(&request, None).await;
    Ok(Json(Availability { available: services.online.is_anyone_available(access, space, &who, for_work).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Names {
    /// Comma-separated. These rooms are listed even if they are empty.
    names: Option<String>,
}

/// List the rooms that have anyone in them
#[utoipa::path(tag = "Presence", params(Who, Names, Paging), responses((status = OK, body = List<Room>)))]
#[get("/v1/rooms")]
pub async fn rooms(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(Names { names }): Query<Names>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Room>>> {
    Ok(Json(services.online.rooms(&access, &who, names.as_deref(), &paging).await?))
}

/// Get one user's presence
///
/// Anyone unknown is `offline`.
#[utoipa::path(tag = "Presence", responses((status = OK, body = Presence)))]
#[get("/v1/users/{id}/presence")]
pub async fn presence(services: Data<Services>, access: Access, id: Path<UserId>) -> Result<Json<Presence>> {
    Ok(Json(services.online.presence(&access, &id).await?))
}

/// Say whose credential this is
#[utoipa::path(tag = "Presence", responses((status = OK, body = Me)))]
#[get("/v1/me")]
pub async fn me(services: Data<Services>, access: Access) -> Result<Json<Me>> {
    Ok(Json(services.online.me(access).await?))
}
