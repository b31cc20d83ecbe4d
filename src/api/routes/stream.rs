//! Watching without a WebSocket.

use std::{future::poll_fn, io, sync::Arc, task::Poll};

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder, get,
    http::{StatusCode, header},
    web::Bytes,
};
use futures_util::{StreamExt, stream as streams};
use serde::Deserialize;
use tokio::time::sleep;
use utoipa::IntoParams;

use crate::{
    actors::{Audience, Line, Outbox},
    api::{
        access::Access,
        extract::Query,
        problem::{Problem, Result},
    },
    clock::Clock,
    presence::Scope,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Streaming {
    /// EventSource cannot set headers.
    token: Option<String>,
    /// `all` (the default), `users:a,b`, `department:id` or `room:name`.
    watch: Option<String>,
    counts: Option<bool>,
}

/// Watch through server-sent events
///
/// Each event's data is one frame of the watch. A comment comes every heartbeat. The stream ends when its token
/// expires, and is no proof of life.
#[utoipa::path(
    tag = "Connecting",
    params(Streaming),
    security((), ("bearer" = [])),
    responses((status = OK, content_type = "text/event-stream", body = String)),
)]
#[get("/v1/stream")]
pub async fn stream(request: HttpRequest, Query(wanted): Query<Streaming>) -> Result<HttpResponse> {
    let Access { node, caller, space, .. } = Access::of(&request, wanted.token.as_deref()).await?;
    let scope = wanted.watch.map_or(Ok(Scope::All), |watch| watch.parse());
    let scope = scope.map_err(|error| Problem::bad_request(format!("watch: {error}")))?;
    caller.may_see(&scope)?;
    let permit =
        node.connection().ok_or_else(|| Problem::new(StatusCode::TOO_MANY_REQUESTS, "over limits.connections"))?;
    let outbox = Outbox::new(node.settings.limits.unsent.0);
    let audience = Audience { scope, sight: caller.sight(), counts: wanted.counts == Some(true) };
    let watch = node.engine.watch(&space, audience, Line::new(outbox.clone(), "stream", None)).await?;

    let expired = sleep(caller.refused_from().since(Clock::wall()));
    let stopping = node.stopping.clone().cancelled_owned();
    let events = streams::unfold((node, caller, outbox, watch, permit), |held| async {
        let (node, caller, outbox, ..) = &held;
        let event = tokio::select! {
            frame = next_frame(outbox) => {
                frame.is_none().then(|| node.engine.metrics.dropped("unsent"));
                format!("data: {}\n\n", frame?)
            }
            () = sleep(node.settings.presence.heartbeat) => ":\n\n".to_owned(),
        };
        node.recheck(caller).ok()?;
        Some((Ok::<_, io::Error>(Bytes::from(event)), held))
    });
    Ok(event_stream().streaming(events.take_until(expired).take_until(stopping)))
}

/// The head of an answer that no proxy should buffer.
pub(super) fn event_stream() -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type("text/event-stream")
        .insert_header((header::CACHE_CONTROL, "no-store, no-transform"))
        .insert_header(("x-accel-buffering", "no"))
        .force_close();
    response
}

/// `None` once the reader has been too slow.
async fn next_frame(outbox: &Arc<Outbox>) -> Option<String> {
    poll_fn(|task| match outbox.poll_overflow(task) {
        Poll::Ready(()) => Poll::Ready(None),
        Poll::Pending => outbox.pop().map_or(Poll::Pending, |frame| Poll::Ready(Some(frame))),
    })
    .await
}
