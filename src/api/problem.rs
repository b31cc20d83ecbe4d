//! Errors, as RFC 9457 has them.

use actix_web::{
    HttpResponse, ResponseError,
    http::{StatusCode, header},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    actors::user::Failure, auth, directory::RoomId, history, presence::Refusal, services::Error, shares::Full, sheets,
    work_pools::PoolError,
};

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    detail: String,
    room: Option<RoomId>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct Document<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    /// Names the cause.
    detail: &'a str,
    /// The room that a heartbeat was refused for. Without that room it may be sent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<&'a RoomId>,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string(), room: None }
    }

    /// For a query, path or body that cannot be read.
    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn body(&self) -> String {
        let title = self.status.canonical_reason().unwrap_or_default();
        let (status, detail, room) = (self.status.as_u16(), &self.detail, self.room.as_ref());
        let document = Document { r#type: "about:blank", title, status, detail, room };
        serde_json::to_string(&document).unwrap_or_default()
    }
}

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        match self.status {
            StatusCode::UNAUTHORIZED => _ = response.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => _ = response.insert_header((header::RETRY_AFTER, "1")),
            _ => {}
        }
        response.content_type(Self::MEDIA_TYPE).body(self.body())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Credential(error) => return error.into(),
            Error::Engine(failure) => return failure.into(),
            Error::History(error) => return error.into(),
            Error::InRoom(room, error) => return Self { room: Some(room), ..(*error).into() },
            Error::DataFolder(error) => {
                tracing::warn!(%error, "a temporary file failed");
                return Self::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    format!("cannot use the data folder: {}", error.kind()),
                );
            }
            Error::Malformed(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound { .. } => StatusCode::NOT_FOUND,
            Error::Stalled(_) => StatusCode::REQUEST_TIMEOUT,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Gone(_) => StatusCode::GONE,
            Error::TooLarge(_) | Error::Sheet(sheets::Error::TooBig(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Invalid(_) | Error::Sheet(sheets::Error::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::OverLimit(_) | Error::Pool(PoolError::Full(Full::Caller(_) | Full::Space(_))) => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Error::Pool(_) | Error::Unfinished => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}

impl From<auth::Error> for Problem {
    fn from(error: auth::Error) -> Self {
        let status = match error {
            auth::Error::Disabled => StatusCode::FORBIDDEN,
            auth::Error::KeysAway | auth::Error::SpaceUnknown => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNAUTHORIZED,
        };
        Self::new(status, error)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure {
            Failure::Refused(Refusal::TooManySessions(_)) | Failure::Crowded => StatusCode::TOO_MANY_REQUESTS,
            Failure::Refused(Refusal::TooManyChanges { ref room }) => {
                return Self { room: room.clone(), ..Self::new(StatusCode::TOO_MANY_REQUESTS, &failure) };
            }
            Failure::Refused(Refusal::TooManyRooms) => StatusCode::UNPROCESSABLE_ENTITY,
            Failure::Refused(Refusal::Detached) => StatusCode::CONFLICT,
            Failure::Refused(Refusal::Kicked) => StatusCode::FORBIDDEN,
            Failure::Backlog | Failure::OutOfMemory | Failure::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, failure)
    }
}

/// The database's own words go to the log, not to the caller.
impl From<history::Error> for Problem {
    fn from(error: history::Error) -> Self {
        let (status, detail) = match error {
            history::Error::Invalid(detail) => return Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail),
            history::Error::InUse(detail) => return Self::new(StatusCode::CONFLICT, detail),
            history::Error::Busy => return Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            history::Error::Away(_) | history::Error::DiskFull(_) | history::Error::File { .. } => {
                (StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable")
            }
            history::Error::Refused(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, error.public_cause().unwrap_or("the database refused the data"))
            }
            history::Error::Unreadable(_) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "the database holds an unreadable value")
            }
        };
        tracing::warn!(error = ?error.to_string(), "a request failed");
        Self::new(status, detail)
    }
}
