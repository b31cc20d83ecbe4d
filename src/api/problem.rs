//! Errors, as RFC 9457 has them.

use actix_web::{
    HttpResponse, ResponseError,
    http::{StatusCode, header},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    actors::user::Failure,
    auth::{self, LoginError},
    directory::RoomId,
    fault::{Code, Fault},
    history,
    presence::Refusal,
    services::Error,
    shares::Full,
    sheets,
    work_pools::PoolError,
};

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
pub struct Problem {
    pub status: StatusCode,
    fault: Fault,
    room: Option<RoomId>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct Document<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    #[serde(flatten)]
    #[schema(value_type = Fault)]
    fault: &'a Fault,
    /// The room that a heartbeat was refused for. Without that room it may be sent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<&'a RoomId>,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    /// For a cause that has no code of its own, and so gets the general one of its status.
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        let fault = match status {
            StatusCode::BAD_REQUEST => Fault::from_message(Code::Malformed, detail),
            StatusCode::UNPROCESSABLE_ENTITY => Fault::from_message(Code::Invalid, detail),
            StatusCode::FORBIDDEN => Fault::new(Code::Forbidden, detail),
            StatusCode::NOT_FOUND => Fault::new(Code::NotFound, detail),
            StatusCode::METHOD_NOT_ALLOWED => Fault::new(Code::WrongMethod, detail),
            StatusCode::REQUEST_TIMEOUT => Fault::new(Code::Timeout, detail),
            StatusCode::CONFLICT => Fault::new(Code::Conflict, detail),
            StatusCode::GONE => Fault::new(Code::Gone, detail),
            StatusCode::PAYLOAD_TOO_LARGE => Fault::new(Code::TooLarge, detail),
            StatusCode::UPGRADE_REQUIRED => Fault::new(Code::UpgradeRequired, detail),
            StatusCode::TOO_MANY_REQUESTS => Fault::new(Code::OverLimit, detail),
            StatusCode::SERVICE_UNAVAILABLE => Fault::new(Code::Unavailable, detail),
            _ => Fault::new(Code::Internal, detail),
        };
        Self::of(status, fault)
    }

    pub fn of(status: StatusCode, fault: Fault) -> Self {
        Self { status, fault, room: None }
    }

    /// For a query, path or body that cannot be read.
    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn body(&self) -> String {
        let title = self.status.canonical_reason().unwrap_or_default();
        let (status, fault, room) = (self.status.as_u16(), &self.fault, self.room.as_ref());
        let document = Document { r#type: "about:blank", title, status, fault, room };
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

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let status = match fault.code {
            Code::BackwardsRange => StatusCode::BAD_REQUEST,
            Code::HasUsers
            | Code::HasSubdepartments
            | Code::HasAlerts
            | Code::HasHistory
            | Code::ImportUnderWay
            | Code::Locked
            | Code::Sealed
            | Code::AlreadyDecided
            | Code::NobodyAvailable
            | Code::AlreadyAccepted
            | Code::AlreadyEnded
            | Code::Overlap
            | Code::CannotUndo => StatusCode::CONFLICT,
            // Only an edit's precondition fails in these ways. A failed look-up is an `Error::NotFound`.
            Code::NotFound | Code::AlreadyExists => StatusCode::PRECONDITION_FAILED,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::of(status, fault)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Credential(error) => return error.into(),
            Error::Login(error) => return error.into(),
            Error::Engine(failure) => return failure.into(),
            Error::History(error) => return error.into(),
            Error::Sheet(sheets::Error::Fault(fault)) if fault.code == Code::TooLarge => {
                return Self::of(StatusCode::PAYLOAD_TOO_LARGE, fault);
            }
            Error::Fault(fault) | Error::Sheet(sheets::Error::Fault(fault)) => return fault.into(),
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
            Error::NotFound { kind, id } => return Self::of(StatusCode::NOT_FOUND, Fault::not_found(kind, &id)),
            Error::Stalled(_) => StatusCode::REQUEST_TIMEOUT,
            Error::Gone(_) => StatusCode::GONE,
            Error::TooLarge(limit) | Error::Sheet(sheets::Error::TooBig(limit)) => {
                return Self::of(StatusCode::PAYLOAD_TOO_LARGE, Fault::new(Code::TooLarge, error).limit(limit.0));
            }
            Error::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Sheet(sheets::Error::Invalid(_)) => return Fault::from_message(Code::InvalidFile, error).into(),
            Error::OverLimit(_) | Error::Pool(PoolError::Full(Full::Caller(_) | Full::Space(_))) => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Error::Pool(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Unfinished => return Self::of(StatusCode::SERVICE_UNAVAILABLE, Fault::new(Code::Unfinished, error)),
        };
        Self::new(status, error)
    }
}

impl From<auth::Error> for Problem {
    fn from(error: auth::Error) -> Self {
        let (status, code) = match error {
            auth::Error::Missing => (StatusCode::UNAUTHORIZED, Code::NoCredential),
            auth::Error::Invalid(_) => (StatusCode::UNAUTHORIZED, Code::BadToken),
            auth::Error::UnknownKey => (StatusCode::UNAUTHORIZED, Code::BadToken),
            auth::Error::NoRole => (StatusCode::FORBIDDEN, Code::NoRole),
            auth::Error::Expired | auth::Error::KeyExpired => (StatusCode::UNAUTHORIZED, Code::TokenExpired),
            auth::Error::Revoked => (StatusCode::UNAUTHORIZED, Code::TokenRevoked),
            auth::Error::Disabled => (StatusCode::FORBIDDEN, Code::UserDisabled),
            auth::Error::KeysAway | auth::Error::SpaceUnknown => (StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
        };
        Self::of(status, Fault::new(code, error))
    }
}

impl From<LoginError> for Problem {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::Refused(error) => error.into(),
            LoginError::ProviderAway => {
                Self::of(StatusCode::SERVICE_UNAVAILABLE, Fault::new(Code::ProviderUnavailable, error))
            }
            LoginError::Failed(_) => Self::of(StatusCode::UNAUTHORIZED, Fault::new(Code::SignInFailed, error)),
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure {
            Failure::Refused(Refusal::TooManySessions(_)) | Failure::Crowded => StatusCode::TOO_MANY_REQUESTS,
            Failure::Refused(Refusal::TooManyChanges { ref room }) => {
                return Self { room: room.clone(), ..Self::new(StatusCode::TOO_MANY_REQUESTS, &failure) };
            }
            Failure::Refused(Refusal::TooManyRooms) => return Fault::new(Code::OverLimit, failure).into(),
            Failure::Refused(Refusal::Detached | Refusal::NotFree | Refusal::NotInRoom) => StatusCode::CONFLICT,
            Failure::Refused(Refusal::TooLarge(_)) => return Fault::new(Code::TooLarge, failure).into(),
            Failure::Refused(Refusal::Kicked) => {
                return Self::of(StatusCode::FORBIDDEN, Fault::new(Code::Kicked, failure));
            }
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
            history::Error::Fault(fault) => return fault.into(),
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
