//! Watching without a WebSocket, and the answer to a WebSocket request that has lost its `Upgrade` header.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, get, http::StatusCode, web::Data};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    actors::watch::Audience,
    api::{
        access::access_of,
        connection::StreamOutbox,
        event_stream::event_stream,
        extract::Query,
        problem::{Problem, Result},
    },
    presence::{ConnectionId, Scope},
    services::Services,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Streaming {
    /// EventSource cannot set headers.
    token: Option<String>,
    /// `all` (the default), `me`, `users:a,b`, `department:id` or `room:name`.
    watch: Option<String>,
    counts: Option<bool>,
    /// Comma-separated. Each presence then has only these, and `user`. In a room, `sessions` is then `[{id, meta}]`.
    fields: Option<String>,
    /// That of the caller's heartbeats. A room's stream leaves out the messages that it sends.
    connection: Option<ConnectionId>,
}

/// Watch through server-sent events
///
/// Each event's data is one frame of the watch, or a `message` to the watched room. A comment comes every heartbeat.
/// The stream ends when its token expires, and is no proof of life.
#[utoipa::path(
    tag = "Connecting",
    params(Streaming),
    security((), ("bearer" = [])),
    responses((status = OK, content_type = "text/event-stream", body = String)),
)]
#[get("/v1/stream")]
pub async fn stream(
    services: Data<Services>,
    request: HttpRequest,
    Query(wanted): Query<Streaming>,
) -> Result<HttpResponse> {
    let access = access_of(&request, wanted.token.as_deref()).await?;
    let scope = match (wanted.watch.as_deref(), &access.caller.user) {
        (None, _) => Ok(Scope::All),
        // `users:` cannot name an id that has a comma.
        (Some("me"), Some(user)) => Ok(Scope::Users(Arc::new([user.clone()].into()))),
        (Some(watch), _) => watch.parse(),
    };
    let scope = scope.map_err(|error| Problem::bad_request(format!("watch: {error}")))?;
    let fields = wanted.fields.map(|fields| fields.parse()).transpose();
    let fields = fields.map_err(|error| Problem::bad_request(format!("fields: {error}")))?;
    let audience = Audience { scope, sight: access.caller.sight(), counts: wanted.counts == Some(true), fields };
    let (outbox, frames) = services.watches.stream(access.caller, audience, wanted.connection).await?;
    request.conn_data().into_iter().for_each(|StreamOutbox(slot)| _ = slot.set(outbox.clone()));
    Ok(event_stream(frames))
}

/// Open a WebSocket
///
/// The first frame is `hello`, with the credential. `docs/socket.md` describes the frames.
#[utoipa::path(tag = "Connecting", security(()), responses((status = 101, description = "Switching protocols")))]
#[get("/v1/socket")]
pub async fn socket() -> Result<HttpResponse> {
    let detail = "this is a WebSocket; a proxy must pass on the Upgrade and Connection headers";
    Err(Problem::new(StatusCode::UPGRADE_REQUIRED, detail))
}
