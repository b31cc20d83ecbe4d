//! What `rollcall doctor` asks a running node.

use std::net::IpAddr;

use actix_web::{
    HttpRequest, get,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{forwarded::forwarded, problem::Result},
    auth::Access,
    clock::Clock,
    open_files::OpenFiles,
    services::{Sender, Services},
    settings::Settings,
    time::Stamp,
};

#[derive(Serialize, ToSchema)]
struct Node {
    version: &'static str,
    /// By its machine's clock.
    time: Stamp,
    open_files: OpenFiles,
    request: SeenRequest,
}

/// This request, as it reached the node.
#[derive(Serialize, ToSchema)]
struct SeenRequest {
    /// The other end of the connection: the nearest proxy, if there is one.
    #[schema(value_type = Option<String>)]
    peer: Option<IpAddr>,
    /// Whether `peer` is in `server.trusted_proxies`.
    peer_is_trusted: bool,
    /// Whether a header passes on a client's address.
    forwarded: bool,
    /// What the node takes for the client's address.
    #[schema(value_type = Option<String>)]
    client: Option<IpAddr>,
}

/// Describe this node, and the request as it arrived
#[utoipa::path(tag = "Operations", responses((status = OK, body = Node)))]
#[get("/v1/node")]
pub async fn node(
    services: Data<Services>,
    settings: Data<Settings>,
    access: Access,
    sender: Sender,
    request: HttpRequest,
) -> Result<Json<Node>> {
    let open_files = services.health.open_files(&access)?;
    let peer = request.peer_addr().map(|address| address.ip().to_canonical());
    let request = SeenRequest {
        peer,
        peer_is_trusted: peer.is_some_and(|peer| settings.server.trusts(&peer)),
        forwarded: forwarded(request.headers()).next().flatten().is_some(),
        client: sender.peer.ip,
    };
    Ok(Json(Node { version: env!("CARGO_PKG_VERSION"), time: Stamp(Clock::wall()), open_files, request }))
}
