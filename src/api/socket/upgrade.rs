//! `GET /v1/socket`, taken in the HTTP service's upgrade hook.
//!
//! The hook bypasses routing and middleware and is handed `CONNECT` too, so the path, handshake and origin are
//! checked here. In return a socket keeps none of the HTTP dispatcher's buffers.

use std::{cell::RefCell, io, panic::AssertUnwindSafe, rc::Rc, sync::Arc};

use actix_codec::{Encoder, Framed, FramedParts};
use actix_http::{Request, Response, StatusCode, body::BodySize, h1, header, ws};
use bytes::BytesMut;
use futures_util::FutureExt;
use tracing::Instrument;

use super::{connection::Tcp, inbound::Inbound, pump::Pump};
use crate::{
    actors::{
        session::{Session, SessionParts},
        watch::Outbox,
    },
    api::{admission::out_of_files, connection::Connection, peer::peer, problem::Problem},
    directory::Origin,
};

pub fn upgrade(parts: &Arc<SessionParts>, request: &Request, framed: Framed<Connection, h1::Codec>) -> io::Result<()> {
    let FramedParts { io, mut codec, read_buf, write_buf, .. } = framed.into_parts();
    let accepted = if io.place.is_spare { Err(out_of_files()) } else { accept(parts, request) };
    let tcp = Rc::new(RefCell::new(Tcp { stream: io.tcp, place: io.place }));
    let mut unsent = BytesMut::from(&write_buf[..]);
    let outbox = Outbox::new(parts.settings.limits.unsent.0);
    match accepted {
        Ok(response) => {
            codec.encode((response, BodySize::None).into(), &mut unsent)?;
            let inbound = Inbound::new(tcp.clone(), &read_buf, parts.settings.limits.frame.0);
            let session =
                Session::run(parts.clone(), peer(request.head(), &parts.settings.server), outbox.clone(), inbound);
            let (supervisor, pump) = (parts.engine.supervisor.clone(), Pump::new(tcp, unsent, outbox).run(session));
            // After a panic the session is dropped, which reports its end, and the client reconnects.
            let pump = AssertUnwindSafe(pump).catch_unwind().map(move |ended| {
                ended.unwrap_or_else(|panic| supervisor.report("session", &*panic));
            });
            actix::spawn(pump.instrument(tracing::debug_span!("socket", peer = ?request.peer_addr())));
        }
        Err(problem) => {
            let (mut response, body) = (Response::build(problem.status), problem.body());
            let response = response.insert_header((header::CONTENT_TYPE, Problem::MEDIA_TYPE)).force_close().finish();
            codec.encode((response.drop_body(), BodySize::Sized(body.len() as u64)).into(), &mut unsent)?;
            unsent.extend_from_slice(body.as_bytes());
            actix::spawn(Pump::new(tcp, unsent, outbox).run(futures_util::stream::empty()));
        }
    }
    Ok(())
}

fn accept(parts: &SessionParts, request: &Request) -> Result<Response<()>, Problem> {
    if request.path() != "/v1/socket" {
        return Err(Problem::new(StatusCode::NOT_FOUND, "the only WebSocket is /v1/socket"));
    }
    if request.uri().query().is_some_and(|query| !query.is_empty()) {
        return Err(Problem::bad_request("/v1/socket takes no query parameters; the token goes in the `hello` frame"));
    }
    let mut response = ws::handshake(request.head()).map_err(Problem::bad_request)?;
    let headers = &request.head().headers;
    if let Some(origin) = headers.get(header::ORIGIN) {
        // The console is served from the same host.
        let own = headers.get(header::HOST).is_some_and(|host| Origin::is_of_host(origin.as_bytes(), host.as_bytes()));
        if !own && !Origin::any_allows(&parts.settings.server.allowed_origins, origin.as_bytes()) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "this origin is not in server.allowed_origins"));
        }
    }
    Ok(response.finish().drop_body())
}
