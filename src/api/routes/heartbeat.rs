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
    live::NoticeContent,
    presence::{Counts, ShownAssignment},
    services::{Credential, Heartbeat, HeartbeatAnswer, Leave, SendMessage, Services},
    settings::Settings,
};

#[derive(Serialize, ToSchema)]
struct Beaten {
    /// Always `welcome`.
    r#type: &'static str,
    #[serde(flatten)]
    welcome: Welcome,
    /// The user's open ones.
    assignments: Vec<ShownAssignment>,
    /// Those sent to this session since its last heartbeat, oldest first: the latest 32, each at most once.
    notices: Vec<NoticeContent>,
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
    let HeartbeatAnswer { applied, notices, counts } =
        services.heartbeat.beat(&access, beat, peer(request.head(), &settings.server)).await?;
    let present = applied.attached.map(|attached| (attached, &*applied.record));
    let open = &applied.record.workload().open;
    Ok(Json(Beaten {
        assignments: access.caller.user.iter().flat_map(|user| open.iter().map(|open| open.shown(user))).collect(),
        notices,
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

/// Send a message to a room
///
/// It reaches the room's other watchers at most once, and is not stored. It counts towards `limits.changes_per_minute`.
/// A connection that was replaced, has left or has timed out gets 409.
#[utoipa::path(tag = "Connecting", request_body = SendMessage, security((), ("bearer" = [])), responses((status = NO_CONTENT)))]
#[post("/v1/send")]
pub async fn send_message(services: Data<Services>, request: HttpRequest, body: Body) -> Result<HttpResponse> {
    let Credential { token } = body.json()?;
    let access = access_of(&request, token.as_deref()).await?;
    services.heartbeat.send(&access, body.json()).await?;
    Ok(HttpResponse::NoContent().finish())
}
