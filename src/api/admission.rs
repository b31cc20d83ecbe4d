//! Keeps the clients' connections within the limit on open files.
//!
//! Once all places are taken, a connection gets a *spare* one: it may make one short request, such as a health check or
//! a heartbeat, and is then closed. A socket, a stream or a long poll is refused on it.

use std::{io, sync::Arc, time::Duration};

use actix_web::{
    ResponseError,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{ConnectionType, StatusCode},
    middleware::Next,
};
use tokio::{
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

use super::problem::Problem;
use crate::{metrics::Metrics, open_files::OpenFiles};

/// How long a connection in a spare place may stay silent, and how long another waits for such a place.
const SILENCE: Duration = Duration::from_secs(5);
const WAIT_FOR_SPARE: Duration = Duration::from_millis(250);

pub struct Admission {
    places: Arc<Semaphore>,
    spare: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

/// Held for as long as a connection is open.
pub struct Place {
    _permit: OwnedSemaphorePermit,
    pub is_spare: bool,
}

/// Marks the requests of a connection in a spare place.
pub struct InSparePlace;

impl Admission {
    pub fn new(files: OpenFiles, metrics: Arc<Metrics>) -> Self {
        let [places, spare] = [files.connections, files.spare].map(|count| Arc::new(Semaphore::new(count as usize)));
        Self { places, spare, metrics }
    }

    pub async fn admit(&self, tcp: &TcpStream) -> io::Result<Place> {
        if let Ok(permit) = self.places.clone().try_acquire_owned() {
            return Ok(Place { _permit: permit, is_spare: false });
        }
        self.metrics.dropped("open_files");
        Box::pin(self.spare_place(tcp)).await.ok_or_else(|| answer_without_place(tcp))
    }

    /// A connection that says nothing keeps its place only while others are free.
    async fn spare_place(&self, tcp: &TcpStream) -> Option<Place> {
        let permit = timeout(WAIT_FOR_SPARE, self.spare.clone().acquire_owned()).await.ok()?.ok()?;
        let began = Instant::now();
        while timeout(WAIT_FOR_SPARE / 2, tcp.readable()).await.is_err() {
            if self.spare.available_permits() == 0 || began.elapsed() > SILENCE {
                return None;
            }
        }
        Some(Place { _permit: permit, is_spare: true })
    }
}

/// Even now a health check succeeds, or a load balancer would send this node's clients on to the others.
fn answer_without_place(tcp: &TcpStream) -> io::Error {
    let mut start = [0; 1024];
    _ = tcp.try_read(&mut start);
    let is_health_check = [&b"GET /healthz "[..], b"HEAD /healthz "].iter().any(|line| start.starts_with(line));
    let status = if is_health_check { "200 OK" } else { "503 Service Unavailable\r\nretry-after: 1" };
    let answer = format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    _ = socket2::SockRef::from(tcp).send(answer.as_bytes());
    io::ErrorKind::ConnectionRefused.into()
}

pub fn out_of_files() -> Problem {
    Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the server has as many connections as its limit on open files allows",
    )
}

/// Gives a connection in a spare place one short answer.
pub async fn keep_spare_places_free(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let is_spare = request.conn_data::<InSparePlace>().is_some();
    let waits = || url::form_urlencoded::parse(request.query_string().as_bytes()).any(|(name, _)| name == "wait");
    let mut answer = if is_spare && (["/v1/stream", "/v1/visit/stream"].contains(&request.path()) || waits()) {
        request.into_response(out_of_files().error_response()).map_into_right_body()
    } else {
        next.call(request).await?.map_into_left_body()
    };
    if is_spare {
        answer.response_mut().head_mut().set_connection_type(ConnectionType::Close);
    }
    Ok(answer)
}
