//! Being present without a WebSocket.

use std::{collections::BTreeMap, sync::Arc};

use actix_web::{HttpRequest, HttpResponse, post, web::Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    actors::{Idle, Peer, Task, Welcome, fresh_ids},
    api::{
        access::Access,
        extract::Body,
        peer::peer,
        problem::{Problem, Result},
    },
    directory::{RoomId, Text},
    presence::{Attach, Client, ConnectionId, Counts, End, EndReason, Input, Meta, Transport},
};

#[derive(Deserialize, ToSchema)]
struct Heartbeat {
    token: Option<String>,
    /// Resumes this session, if it has not ended.
    session: Option<Text>,
    /// From the last answer. Without it a new connection is attached.
    connection: Option<Text>,
    idle_ms: Option<Idle>,
    device: Option<Text>,
    /// Each room that the session is in, with its `meta`. If left out, the rooms stay as they are.
    #[schema(value_type = Option<Object>)]
    rooms: Option<BTreeMap<RoomId, Value>>,
}

#[derive(Serialize, ToSchema)]
struct Beaten {
    /// Always `welcome`.
    r#type: &'static str,
    #[serde(flatten)]
    welcome: Welcome,
    /// Up to a second old. Null for a guest.
    counts: Option<Counts>,
}

/// Text that the server never made names a connection that no session has.
fn connection_named(text: &Text) -> ConnectionId {
    text.parse().unwrap_or(ConnectionId(Uuid::nil()))
}

/// Start a session, or keep it alive
///
/// The body is JSON under any content type. A connection that was replaced or has left gets 409, and a kicked session 403.
#[utoipa::path(tag = "Connecting", request_body = Heartbeat, security((), ("bearer" = [])), responses((status = OK, body = Beaten)))]
#[post("/v1/heartbeat")]
pub async fn heartbeat(request: HttpRequest, body: Body) -> Result<Json<Beaten>> {
    let beat: Heartbeat = body.json()?;
    let Access { node, caller, claims, space } = Access::of(&request, beat.token.as_deref()).await?;
    let key = caller.may_be_present()?;
    let seat = |(room, meta): (RoomId, Value)| {
        caller.may_enter(&room).map_err(|forbidden| Problem::from(forbidden).about(&room))?;
        let meta = Meta::new(&meta).map_err(|fault| Problem::unprocessable(fault).about(&room))?;
        Ok((room, meta))
    };
    let Peer { ip, user_agent } = peer(request.head(), &node.settings.server);
    let attach = Attach {
        session: beat.session.and_then(|session| session.parse().ok()),
        continues: beat.connection.as_ref().map(connection_named),
        new: fresh_ids(),
        client: Arc::new(Client { transport: Transport::Http, device: beat.device, ip, user_agent, viewed: None }),
        idle: beat.idle_ms.map(|idle| idle.0),
        rooms: beat.rooms.map(|rooms| rooms.into_iter().map(seat).collect::<Result<_>>()).transpose()?,
        claims,
        grants: caller.grants.clone(),
    };
    let applied = node.engine.ask(&key, Task::Apply(Input::Attach(Box::new(attach)))).await?;
    if let Err(barred) = node.recheck(&caller) {
        // The user's sessions were ended while this one was being attached.
        node.engine.tell(&key, Task::Apply(Input::Kick));
        return Err(barred.into());
    }
    let counts = match caller.may_see_space() {
        Ok(()) => {
            let visitors = node.visitors.online(&space).await.unwrap_or_default();
            let census = node.census.of(&node.engine, &key.space).await.ok();
            census.map(|census| Counts { visitors, ..census.counts(caller.sight()).clone() })
        }
        Err(_) => None,
    };
    let present = applied.attached.map(|attached| (attached, &*applied.record));
    Ok(Json(Beaten { r#type: "welcome", welcome: Welcome::new(&node.settings.presence, caller.user, present), counts }))
}

#[derive(Deserialize, ToSchema)]
struct Credential {
    token: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Leave {
    #[serde(flatten)]
    _credential: Credential,
    connection: Text,
    /// Ends the session at once, with no grace.
    r#final: Option<bool>,
}

/// Drop a connection
///
/// Made for beacons. It does nothing if the connection has been replaced. `session` may be sent too, but is not needed.
#[utoipa::path(tag = "Connecting", request_body = Leave, security((), ("bearer" = [])), responses((status = NO_CONTENT)))]
#[post("/v1/leave")]
pub async fn leave(request: HttpRequest, body: Body) -> Result<HttpResponse> {
    let Credential { token } = body.json()?;
    let Access { node, caller, .. } = Access::of(&request, token.as_deref()).await?;
    let (key, leaving) = (caller.may_be_present()?, body.json::<Leave>()?);
    let reason = if leaving.r#final == Some(true) { EndReason::Logout } else { EndReason::Closed };
    let input = Input::Drop {
        connection: connection_named(&leaving.connection),
        end: End { at: node.engine.clock.now(), reason },
    };
    node.engine.ask(&key, Task::Apply(input)).await?;
    Ok(HttpResponse::NoContent().finish())
}
