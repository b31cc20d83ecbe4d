//! What a site's pages call. None of it takes a credential.

use actix_web::{
    HttpResponse, get, post,
    web::{Data, Json},
};
use futures_util::StreamExt;

use crate::{
    api::{
        access::InSpace,
        event_stream::event_stream,
        extract::{Body, Query},
        problem::Result,
    },
    services::{Arrival, Beat, OfView, Opened, Sender, Services},
};

/// Room for two URLs that have to be clipped.
const BODY_BYTES: usize = 64 << 10;

/// Open a view
///
/// The body is JSON under any content type. A bot gets the same answer, and is counted only in `bots`. An address in
/// `visitors.ignored_addresses` gets it too, and is not counted at all.
#[utoipa::path(tag = "Visitors", request_body = Arrival, security(()), responses((status = OK, body = Opened)))]
#[post("/v1/visit")]
pub async fn visit(services: Data<Services>, sender: Sender, body: Body<BODY_BYTES>) -> Result<Json<Opened>> {
    Ok(Json(services.tracking.open_view(sender, || body.json()).await?))
}

/// Keep a view open
#[utoipa::path(tag = "Visitors", request_body = OfView, security(()), responses((status = OK, body = Beat)))]
#[post("/v1/visit/beat")]
pub async fn beat(services: Data<Services>, sender: Sender, body: Body<BODY_BYTES>) -> Result<Json<Beat>> {
    Ok(Json(services.tracking.beat(sender, || body.json()).await?))
}

/// Close a view
///
/// Made for beacons. The visit goes on if another view opens within `visitors.grace`.
#[utoipa::path(tag = "Visitors", operation_id = "leave_view", request_body = OfView, security(()), responses((status = NO_CONTENT)))]
#[post("/v1/visit/leave")]
pub async fn leave(services: Data<Services>, sender: Sender, body: Body<BODY_BYTES>) -> Result<HttpResponse> {
    services.tracking.close_view(sender, || body.json()).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Watch how many visitors are online
///
/// Server-sent events whose data are `{"online": 3}`: one at once, and then at most one a second. The space needs
/// `public_counts`.
#[utoipa::path(tag = "Visitors", security(()), responses((status = OK, content_type = "text/event-stream", body = String)))]
#[get("/v1/visit/stream")]
pub async fn count_stream(
    services: Data<Services>,
    sender: Sender,
    Query(InSpace { space }): Query<InSpace>,
) -> Result<HttpResponse> {
    let counts = services.tracking.counts(sender, space.unwrap_or_default()).await?;
    Ok(event_stream(counts.map(|online| online.map(|online| format!(r#"{{"online":{online}}}"#)))))
}
