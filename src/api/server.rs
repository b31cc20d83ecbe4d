//! The HTTP server, with its routes and middleware.

use std::{
    future::ready,
    io,
    net::TcpListener,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use actix_cors::Cors;
use actix_http::HttpService;
use actix_server::Server;
use actix_service::{ServiceFactoryExt, fn_service, map_config};
use actix_web::{
    App, HttpResponse,
    body::MessageBody,
    dev::{AppConfig, ServiceRequest, ServiceResponse},
    http::StatusCode,
    middleware::{Next, from_fn},
    web::{self, Data},
};
use futures_util::FutureExt;
use tokio::net::TcpStream;
use tracing::Instrument;
use utoipa_actix_web::AppExt;

use super::{
    admission::{Admission, InSparePlace, keep_spare_places_free},
    assets,
    connection::Connection,
    openapi::{self, ApiDescription},
    problem::Problem,
    routes,
    socket::upgrade::upgrade,
};
use crate::{
    actors::session::SessionParts, directory::Origin, metrics::Metrics, services::Services, supervisor::Supervisor,
};

/// Longer than a heartbeat, so that HTTP clients keep their connection.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// For a request's head to arrive.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// For requests that are under way at a clean stop.
const STOP_SECONDS: u64 = 1;

/// Serves on `listener` once the result is polled, until it is stopped through its handle.
pub fn server(services: Services, sessions: Arc<SessionParts>, listener: TcpListener) -> io::Result<Server> {
    let (services, settings) = (Data::new(services), Data::from(sessions.settings.clone()));
    let description = Data::new(ApiDescription::of(routes::all));
    let (files, metrics) = (services.health.open_files, sessions.engine.metrics.clone());
    let admission = Arc::new(Admission::new(files, metrics.clone()));
    let builder = Server::build()
        .workers(settings.server.worker_count())
        // Past this number, clients would wait unanswered. `admission` refuses them instead.
        .max_concurrent_connections(files.limit as usize)
        .disable_signals()
        .shutdown_timeout(STOP_SECONDS);
    let stopping = builder.graceful_shutdown_signal();
    let service = move || {
        let (app, _) = App::new().into_utoipa_app().configure(routes::all).split_for_parts();
        let app = app
            .app_data(services.clone())
            .app_data(settings.clone())
            .app_data(description.clone())
            .app_data(Data::from(sessions.engine.supervisor.clone()))
            .app_data(Data::from(metrics.clone()))
            .configure(assets::all)
            .default_service(web::to(no_route))
            .wrap(from_fn(openapi::check))
            .wrap(from_fn(supervise))
            .wrap(cors(settings.server.allowed_origins.clone()))
            .wrap(from_fn(keep_spare_places_free));
        let (sessions, stopping) = (sessions.clone(), stopping.clone());
        let http = HttpService::build()
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(HEAD_TIMEOUT)
            .client_disconnect_timeout(DISCONNECT_TIMEOUT)
            .on_connect_ext(|connection: &Connection, data| {
                data.insert(connection.stream.clone());
                if connection.place.is_spare {
                    data.insert(InSparePlace);
                }
            })
            // So that an event stream whose client has gone is noticed at once.
            .h1_allow_half_closed(false)
            .graceful_shutdown_signal(move || {
                let stopping = stopping.clone();
                async move { stopping.notified().await }
            })
            .upgrade(fn_service(move |(request, framed)| {
                ready(upgrade(&sessions, &request, framed).map_err(actix_web::Error::from))
            }))
            .h1(map_config(app, |()| AppConfig::default()));
        let admission = admission.clone();
        let connect = move |tcp: TcpStream| {
            let admission = admission.clone();
            async move {
                let (place, peer) = (admission.admit(&tcp).await?, tcp.peer_addr().ok());
                Ok((Connection::new(tcp, place), peer))
            }
        };
        fn_service(connect).and_then(http)
    };
    Ok(builder.listen("rollcall", listener, service)?.run())
}

/// Credentials never come in cookies, so no origin gains anything by default.
fn cors(origins: Vec<Origin>) -> Cors {
    Cors::default()
        .allowed_origin_fn(move |origin, _| Origin::any_allows(&origins, origin.as_bytes()))
        .allow_any_method()
        .allow_any_header()
        .expose_headers(["content-disposition", "retry-after", "rollcall-reached"])
        .max_age(7200)
}

/// Gives each request a span in the log, counts it, and answers 500 if its handler panics.
async fn supervise(
    supervisor: Data<Supervisor>,
    metrics: Data<Metrics>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    // The pattern, since the path itself may hold a user's id.
    let (route, method, began) = (request.match_pattern(), request.method().clone(), Instant::now());
    let span = tracing::info_span!("request", %method, route);
    let answered = AssertUnwindSafe(next.call(request)).catch_unwind().instrument(span).await;
    let answered = answered.unwrap_or_else(|panic| {
        supervisor.report("request", &*panic);
        Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log says why").into())
    });
    let status =
        answered.as_ref().map_or_else(|error| error.as_response_error().status_code(), ServiceResponse::status);
    metrics.requests.note(method.as_str(), route, status.as_u16(), began.elapsed());
    answered
}

async fn no_route() -> Result<HttpResponse, Problem> {
    Err(Problem::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
}
