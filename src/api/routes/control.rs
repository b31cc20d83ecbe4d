//! Acting on users: statuses, kicks and notices.

use actix_web::{
    HttpResponse, post, put,
    web::{Data, Json},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    api::{
        extract::{Body, Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::UserId,
    presence::Presence,
    services::{NoticeRequest, Services, StatusRequest},
};

/// Set a user's status
#[utoipa::path(tag = "Control", request_body = StatusRequest, responses((status = OK, body = Presence)))]
#[put("/v1/users/{id}/status")]
pub async fn set_status(
    services: Data<Services>,
    access: Access,
    id: Path<UserId>,
    body: Body,
) -> Result<Json<Presence>> {
    Ok(Json(services.set_status.set(&access, &id, body.strict(&[])).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Revoking {
    /// Also refuse, from now on, this user's tokens that have no later `iat`.
    revoke: Option<bool>,
}

/// End all of a user's sessions
#[utoipa::path(tag = "Control", params(Revoking), responses((status = NO_CONTENT)))]
#[post("/v1/users/{id}/disconnect")]
pub async fn disconnect(
    services: Data<Services>,
    access: Access,
    id: Path<UserId>,
    Query(Revoking { revoke }): Query<Revoking>,
    body: Body,
) -> Result<HttpResponse> {
    services
        .disconnect
        .disconnect(&access, id.into_inner(), body.lacks("revoke").map(|()| revoke == Some(true)))
        .await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Send a notice to a scope's online users
///
/// A socket gets it at once, and an HTTP session with its next heartbeat. A supervisor may name only a department that
/// they oversee, or users in those.
#[utoipa::path(tag = "Control", request_body = NoticeRequest, responses((status = NO_CONTENT, headers(
    ("Rollcall-Reached" = usize, description = "How many of the scope's users have a socket that answers, or are sending heartbeats."),
))))]
#[post("/v1/notices")]
pub async fn broadcast(services: Data<Services>, access: Access, body: Body) -> Result<HttpResponse> {
    let reached = services.notices.send(&access, body.strict(&[])).await?;
    Ok(HttpResponse::NoContent().insert_header(("rollcall-reached", reached)).finish())
}
