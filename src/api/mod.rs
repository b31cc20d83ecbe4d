//! HTTP: the routes, their errors, and the socket's way in.

mod access;
mod assets;
mod export;
mod extract;
mod openapi;
mod paging;
mod peer;
mod problem;
mod range;
mod routes;
mod socket;

use std::{future::ready, io, net::TcpListener, num::NonZeroUsize, sync::Arc, time::Duration};

use actix_cors::Cors;
use actix_http::HttpService;
use actix_server::Server;
use actix_service::{fn_service, map_config};
use actix_web::{
    App, HttpResponse,
    dev::AppConfig,
    http::StatusCode,
    middleware::from_fn,
    web::{self, Data},
};
use utoipa_actix_web::AppExt;

use self::problem::Problem;
use crate::{
    actors::{Node, PoolError},
    directory::Origin,
};

/// Longer than a heartbeat, so that HTTP clients keep their connection.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// For a request's head to arrive.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// For requests that are under way at a clean stop.
const STOP_SECONDS: u64 = 1;

/// Serves on `listener` once the result is polled, until it is stopped through its handle.
pub fn server(node: Arc<Node>, listener: TcpListener) -> io::Result<Server> {
    let workers =
        node.settings.server.workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let builder = Server::build().workers(workers).disable_signals().shutdown_timeout(STOP_SECONDS);
    let stopping = builder.graceful_shutdown_signal();
    let service = move || {
        let (app, _) = App::new().into_utoipa_app().configure(routes::all).split_for_parts();
        let app = app
            .app_data(Data::from(node.clone()))
            .configure(assets::all)
            .default_service(web::to(no_route))
            .wrap(from_fn(openapi::check))
            .wrap(cors(node.settings.server.allowed_origins.clone()));
        let (node, stopping) = (node.clone(), stopping.clone());
        HttpService::build()
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(HEAD_TIMEOUT)
            .client_disconnect_timeout(DISCONNECT_TIMEOUT)
            .tcp_nodelay(true)
            // So that an event stream whose client has gone is noticed at once.
            .h1_allow_half_closed(false)
            .graceful_shutdown_signal(move || {
                let stopping = stopping.clone();
                async move { stopping.notified().await }
            })
            .upgrade(fn_service(move |(request, framed)| {
                ready(socket::upgrade(&node, &request, framed).map_err(actix_web::Error::from))
            }))
            .h1(map_config(app, |()| AppConfig::default()))
            .tcp()
    };
    Ok(builder.listen("rollcall", listener, service)?.run())
}

/// Credentials never come in cookies, so no origin gains anything by default.
fn cors(origins: Vec<Origin>) -> Cors {
    Cors::default()
        .allowed_origin_fn(move |origin, _| Origin::any_allows(&origins, origin.as_bytes()))
        .allow_any_method()
        .allow_any_header()
        .expose_headers(["content-disposition", "retry-after"])
        .max_age(7200)
}

/// Carries a change of several steps through, even if its client goes away.
async fn to_the_end<T: 'static>(change: impl Future<Output = Result<T, Problem>> + 'static) -> Result<T, Problem> {
    actix::spawn(change).await.map_err(|_| PoolError::CutOff)?
}

async fn no_route() -> Result<HttpResponse, Problem> {
    Err(Problem::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
}
