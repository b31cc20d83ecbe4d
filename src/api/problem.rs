//! Errors, as RFC 9457 has them.

use actix_web::{
    HttpResponse, ResponseError,
    http::{StatusCode, header},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    actors::{Failure, PoolError},
    auth::{self, Forbidden},
    directory::RoomId,
    history, live,
    presence::Refusal,
    sheets,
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

    pub fn about(self, room: &RoomId) -> Self {
        Self { room: Some(room.clone()), ..self }
    }

    /// For a query, path or body that cannot be read.
    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    /// For a body that can be read, but holds a bad value.
    pub fn unprocessable(detail: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn not_found(kind: &str, id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} {id:?}"))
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

impl From<Forbidden> for Problem {
    fn from(forbidden: Forbidden) -> Self {
        Self::new(StatusCode::FORBIDDEN, forbidden)
    }
}

impl From<auth::Error> for Problem {
    fn from(error: auth::Error) -> Self {
        let status = match error {
            auth::Error::Disabled => StatusCode::FORBIDDEN,
            auth::Error::KeysAway => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNAUTHORIZED,
        };
        Self::new(status, error)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure {
            Failure::Refused(Refusal::TooManySessions(_)) | Failure::Crowded => StatusCode::TOO_MANY_REQUESTS,
            Failure::Refused(Refusal::TooManyRooms) => StatusCode::UNPROCESSABLE_ENTITY,
            Failure::Refused(Refusal::Detached) => StatusCode::CONFLICT,
            Failure::Refused(Refusal::Kicked) => StatusCode::FORBIDDEN,
            Failure::Backlog | Failure::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, failure)
    }
}

impl From<live::Away> for Problem {
    fn from(away: live::Away) -> Self {
        Failure::from(away).into()
    }
}

impl From<PoolError> for Problem {
    fn from(unserved: PoolError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, unserved)
    }
}

impl From<sheets::Error> for Problem {
    fn from(error: sheets::Error) -> Self {
        match error {
            sheets::Error::Invalid(_) => Self::unprocessable(error),
            sheets::Error::TooBig(_) => Self::new(StatusCode::PAYLOAD_TOO_LARGE, error),
        }
    }
}

/// Imports and exports pass through the data folder.
impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        tracing::warn!(%error, "a temporary file failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot use the data folder: {}", error.kind()))
    }
}

/// The database's own words go to the log, not to the caller.
impl From<history::Error> for Problem {
    fn from(error: history::Error) -> Self {
        let (status, detail) = match error {
            history::Error::Invalid(detail) => return Self::unprocessable(detail),
            history::Error::InUse(detail) => return Self::new(StatusCode::CONFLICT, detail),
            history::Error::Busy => return Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            history::Error::Away(_) | history::Error::File { .. } => {
                (StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable")
            }
            history::Error::Refused(_) => (StatusCode::UNPROCESSABLE_ENTITY, "the database refused the data"),
            history::Error::Unreadable(_) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "the database holds an unreadable value")
            }
        };
        tracing::warn!(error = ?error.to_string(), "a request failed");
        Self::new(status, detail)
    }
}
