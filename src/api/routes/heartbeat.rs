//! Being present without a WebSocket.

use actix_web::{
    HttpRequest, HttpResponse, post,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    actors::session::Welcome,
    api::{access::access_of, extract::Body, peer::peer, problem::Result},
    presence::Counts,
    services::{Credential, Heartbeat, HeartbeatAnswer, Leave, Services},
    settings::Settings,
};

#[derive(Serialize, ToSchema)]
struct Beaten {
    /// Always `welcome`.
    r#type: &'static str,
    #[serde(flatten)]
    welcome: Welcome,
    /// Up to a second old. Null for a guest.
    counts: Option<Counts>,
}

/// Start a session, or keep it alive
///
/// The body is JSON under any content type. A connection that was replaced or has left gets 409, and a kicked session 403.
#[utoipa::path(tag = "Connecting", request_body = Heartbeat, security((), ("bearer" = [])), responses((status = OK, body = Beaten)))]
#[post("/v1/heartbeat")]
pub async fn heartbeat(
    services: Data<Services>,
    settings: Data<Settings>,
    request: HttpRequest,
    body: Body,
) -> Result<Json<Beaten>> {
    let beat: Heartbeat = body.json()?;
    let access = access_of(&request, beat.token.as_deref()).await?;
    let HeartbeatAnswer { applied, counts } =
        services.heartbeat.beat(&access, beat, peer(request.head(), &settings.server)).await?;
    let present = applied.attached.map(|attached| (attached, &*applied.record));
    Ok(Json(Beaten {
        r#type: "welcome",
        welcome: Welcome::new(&settings.presence, access.caller.user, present),
        counts,
    }))
}

/// Drop a connection
///
/// Made for beacons. It does nothing if the connection has been replaced. `session` may be sent too, but is not needed.
#[utoipa::path(tag = "Connecting", request_body = Leave, security((), ("bearer" = [])), responses((status = NO_CONTENT)))]
#[post("/v1/leave")]
pub async fn leave(services: Data<Services>, request: HttpRequest, body: Body) -> Result<HttpResponse> {
    let Credential { token } = body.json()?;
    let access = access_of(&request, token.as_deref()).await?;
    services.heartbeat.leave(&access, body.json()).await?;
    Ok(HttpResponse::NoContent().finish())
}
