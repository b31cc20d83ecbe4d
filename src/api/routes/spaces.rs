//! Spaces.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};
use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::users::Erasing;
use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::{self, Capacity, EditMode, PresencePolicy, Site, SpaceId, SpaceRetention, Text},
    services::{List, Paging, Services, SpaceEdit},
};

#[derive(Serialize, ToSchema)]
struct Space {
    id: SpaceId,
    name: Option<Text>,
    /// An IANA zone. Reports count its days.
    timezone: String,
    /// No total on or before this date can change.
    #[schema(value_type = Option<String>, format = Date)]
    locked_through: Option<Date>,
    /// Whether `/v1/available` answers without a credential.
    public_availability: bool,
    visitors: Site,
    presence: PresencePolicy,
    retention: SpaceRetention,
    /// Whether hours, sessions and addresses are stored.
    history: bool,
    /// For users who have none of their own in a channel. A channel that neither names has 1.
    capacity: Capacity,
}

impl From<directory::Space> for Space {
    fn from(space: directory::Space) -> Self {
        let (id, name, timezone) = (space.id.clone(), space.name.clone(), space.timezone().to_owned());
        let policy = space.policy.clone().unwrap_or_default();
        Self {
            id,
            name,
            timezone,
            locked_through: space.lock.through(),
            public_availability: space.public_availability,
            visitors: space.site,
            presence: policy.presence.clone(),
            retention: space.retention,
            history: policy.history,
            capacity: space.capacity,
        }
    }
}

/// List spaces
///
/// A token sees only its own.
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Space>)))]
#[get("/v1/spaces")]
pub async fn list_spaces(
    services: Data<Services>,
    access: Access,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Space>>> {
    Ok(Json(services.spaces.list(&access, &paging).await?.map(Space::from)))
}

/// Get a space
#[utoipa::path(tag = "Directory", responses((status = OK, body = Space)))]
#[get("/v1/spaces/{id}")]
pub async fn get_space(services: Data<Services>, access: Access, id: Path<SpaceId>) -> Result<Json<Space>> {
    Ok(Json(services.spaces.get(&access, &id).await?.into()))
}

/// Create or change a space
///
/// A new zone rebuilds the days that are not sealed or locked, before the answer comes.
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = SpaceEdit, responses((status = OK, body = Space)))]
#[put("/v1/spaces/{id}")]
pub async fn put_space(
    services: Data<Services>,
    access: Access,
    id: Path<SpaceId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<Space>> {
    Ok(Json(services.spaces.put(&access, &id, mode, body.entry(&id, &[])).await?.into()))
}

/// Delete a space
///
/// Its directory goes with it. A token that names it creates it afresh.
#[utoipa::path(tag = "Directory", params(Erasing), responses((status = NO_CONTENT)))]
#[delete("/v1/spaces/{id}")]
pub async fn delete_space(
    services: Data<Services>,
    access: Access,
    id: Path<SpaceId>,
    Query(Erasing { erase }): Query<Erasing>,
) -> Result<HttpResponse> {
    services.erasure.erase_space(&access, id.into_inner(), erase).await?;
    Ok(HttpResponse::NoContent().finish())
}
