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
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::problem::Problem;
use crate::{metrics::Metrics, open_files::OpenFiles};

/// How long a connection in a spare place may stay silent, and how long another waits for such a place.
const SILENCE: Duration = Duration::from_secs(5);
const WAIT_FOR_SPARE: Duration = Duration::from_millis(250);
const NO_PLACE: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

pub struct Admission {
    places: Arc<Semaphore>,
    spare: Arc<Semaphore>,
    /// Tells the silent connections in spare places to leave.
    spare_wanted: Notify,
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
        Self { places, spare, spare_wanted: Notify::new(), metrics }
    }

    pub async fn admit(&self, tcp: &TcpStream) -> io::Result<Place> {
        if let Ok(permit) = self.places.clone().try_acquire_owned() {
            return Ok(Place { _permit: permit, is_spare: false });
        }
        self.metrics.dropped("open_files");
        let place = Box::pin(self.spare_place(tcp)).await;
        place.ok_or_else(|| {
            _ = socket2::SockRef::from(tcp).send(NO_PLACE);
            io::ErrorKind::ConnectionRefused.into()
        })
    }

    async fn spare_place(&self, tcp: &TcpStream) -> Option<Place> {
        if self.spare.available_permits() == 0 {
            self.spare_wanted.notify_waiters();
        }
        let permit = timeout(WAIT_FOR_SPARE, self.spare.clone().acquire_owned()).await.ok()?.ok()?;
        tokio::select! {
            biased;
            spoke = timeout(SILENCE, tcp.readable()) => spoke.is_ok().then_some(Place { _permit: permit, is_spare: true }),
            () = self.spare_wanted.notified() => None,
        }
    }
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
