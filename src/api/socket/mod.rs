//! `GET /v1/socket`, taken in the HTTP service's upgrade hook.
//!
//! The hook bypasses routing and middleware and is handed `CONNECT` too, so the path, handshake and origin are
//! checked here. In return a socket keeps none of the HTTP dispatcher's buffers.

mod inbound;
mod pump;

use std::{cell::RefCell, io, rc::Rc, sync::Arc};

use actix_codec::{Encoder, Framed, FramedParts};
use actix_http::{Request, Response, StatusCode, body::BodySize, h1, header, ws};
use actix_web::{HttpResponse, get};
use bytes::BytesMut;
use tokio::net::TcpStream;

use self::{inbound::Inbound, pump::Pump};
use super::{peer::peer, problem::Problem};
use crate::{
    actors::{Node, Outbox, Session},
    directory::Origin,
};

/// The connection, shared by its reader and its pump, which run in one task.
type Wire = Rc<RefCell<TcpStream>>;

/// Open a WebSocket
///
/// The first frame is `hello`, with the credential. `docs/socket.md` describes the frames.
#[utoipa::path(tag = "Connecting", security(()), responses((status = 101, description = "Switching protocols")))]
#[get("/v1/socket")]
pub async fn socket() -> Result<HttpResponse, Problem> {
    let detail = "this is a WebSocket; a proxy must pass on the Upgrade and Connection headers";
    Err(Problem::new(StatusCode::UPGRADE_REQUIRED, detail))
}

pub fn upgrade(node: &Arc<Node>, request: &Request, framed: Framed<TcpStream, h1::Codec>) -> io::Result<()> {
    let FramedParts { io, mut codec, read_buf, write_buf, .. } = framed.into_parts();
    let wire = Rc::new(RefCell::new(io));
    let mut unsent = BytesMut::from(&write_buf[..]);
    let outbox = Outbox::new(node.settings.limits.unsent.0);
    match accept(node, request) {
        Ok(response) => {
            codec.encode((response, BodySize::None).into(), &mut unsent)?;
            let inbound = Inbound::new(wire.clone(), &read_buf, node.settings.limits.frame.0);
            let session =
                Session::run(node.clone(), peer(request.head(), &node.settings.server), outbox.clone(), inbound);
            actix::spawn(Pump::new(wire, unsent, outbox).run(session));
        }
        Err(problem) => {
            let (mut response, body) = (Response::build(problem.status), problem.body());
            let response = response.insert_header((header::CONTENT_TYPE, Problem::MEDIA_TYPE)).force_close().finish();
            codec.encode((response.drop_body(), BodySize::Sized(body.len() as u64)).into(), &mut unsent)?;
            unsent.extend_from_slice(body.as_bytes());
            actix::spawn(Pump::new(wire, unsent, outbox).run(futures_util::stream::empty()));
        }
    }
    Ok(())
}

fn accept(node: &Node, request: &Request) -> Result<Response<()>, Problem> {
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
        let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
        let own = host.is_some_and(|host| headers.get(header::HOST).is_some_and(|own| own == host));
        if !own && !Origin::any_allows(&node.settings.server.allowed_origins, origin.as_bytes()) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "this origin is not in server.allowed_origins"));
        }
    }
    Ok(response.finish().drop_body())
}
