//! Server-sent events.

use std::convert::Infallible;

use actix_web::{HttpResponse, http::header, web::Bytes};
use futures_util::{Stream, StreamExt};

/// Sends each `Some` as an event, and each `None` as a comment that keeps the connection open. No proxy should buffer it.
pub fn event_stream(events: impl Stream<Item = Option<String>> + 'static) -> HttpResponse {
    let lines = |data: Option<String>| data.map_or_else(|| ":\n\n".into(), |data| format!("data: {data}\n\n"));
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header((header::CACHE_CONTROL, "no-store, no-transform"))
        .insert_header(("x-accel-buffering", "no"))
        .force_close()
        .streaming(events.map(move |data| Ok::<_, Infallible>(Bytes::from(lines(data)))))
}
