//! The frames of the socket, apart from those of watches.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    actors::user::Failure,
    auth::{self, Forbidden},
    directory::{RoomId, SpaceId, StatusId, Text, UserId, WatchId, replace_lone_surrogates},
    live::NoticeContent,
    presence::{Attached, ConnectionId, Fields, Record, Refusal, Scope, SessionId, ShownAssignment, Ttl},
    services::{self, Idle, StatusRequest, map_or_empty_list},
    settings,
    time::Stamp,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Hello(Hello),
    Activity {},
    Ping {},
    Refresh {
        token: String,
    },
    Status(StatusRequest),
    Watch {
        id: WatchId,
        scope: Scope,
        counts: Option<bool>,
        fields: Option<Fields>,
    },
    Unwatch {
        id: WatchId,
    },
    Join {
        room: RoomId,
        #[serde(default)]
        meta: Value,
        /// The keys of `meta` that are timed.
        #[serde(default, deserialize_with = "map_or_empty_list")]
        expires_in_ms: Option<BTreeMap<String, Ttl>>,
    },
    Update {
        room: RoomId,
        #[serde(deserialize_with = "map_or_empty_list")]
        meta: Map<String, Value>,
        ttl_ms: Option<Ttl>,
    },
    Send {
        room: RoomId,
        #[serde(default)]
        data: Value,
    },
    Leave {
        room: RoomId,
    },
    Bye {},
}

#[derive(Deserialize)]
pub struct Hello {
    pub token: String,
    pub session: Option<Text>,
    pub device: Option<Text>,
    pub observe: Option<bool>,
    pub takes_work: Option<bool>,
    pub space: Option<SpaceId>,
}

/// A frame's `ref` is read first, so that even a bad frame's error can repeat it.
pub struct Frame {
    pub reference: Option<Value>,
    pub request: Result<(Request, Option<Idle>), FrameError>,
}

impl Frame {
    pub fn bad(detail: impl ToString) -> Self {
        Self { reference: None, request: Err(FrameError::new(ErrorCode::BadFrame, detail)) }
    }
}

pub fn parse(text: &str) -> Frame {
    let bad = |detail: String| FrameError::new(ErrorCode::BadFrame, detail);
    let mut fields: Map<String, Value> = match serde_json::from_slice(&replace_lone_surrogates(text.as_bytes())) {
        Ok(fields) => fields,
        Err(error) => return Frame::bad(format!("a frame is a JSON object: {error}")),
    };
    let reference = fields.remove("ref").filter(|reference| !reference.is_null());
    let read = || {
        let Some(Value::String(kind)) = fields.remove("type") else { return Err(bad("a frame needs a `type`".into())) };
        let idle = Option::<Idle>::deserialize(fields.remove("idle_ms").unwrap_or_default());
        let idle = idle.map_err(|error| bad(format!("idle_ms: {error}")))?;
        let tagged = Value::Object(Map::from_iter([(kind, Value::Object(fields))]));
        Ok((serde_path_to_error::deserialize(tagged).map_err(|error| bad(error.to_string()))?, idle))
    };
    Frame { reference, request: read() }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Welcome {
        #[serde(flatten)]
        welcome: Welcome,
        /// How many `assignment` frames follow at once, so that a client knows when it has all the open ones.
        open_assignments: usize,
    },
    Assignment(ShownAssignment),
    Notice(NoticeContent),
    Ok,
    Pong,
    Refreshed,
    Expiring {
        expires_at: Stamp,
    },
    Error(FrameError),
}

impl Reply {
    pub fn text(&self, reference: Option<&Value>) -> String {
        #[derive(Serialize)]
        struct Referring<'a> {
            #[serde(flatten)]
            reply: &'a Reply,
            #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
            reference: Option<&'a Value>,
        }
        serde_json::to_string(&Referring { reply: self, reference }).unwrap_or_default()
    }
}

/// An observer's has no session, connection or status.
#[derive(Serialize, ToSchema)]
pub struct Welcome {
    user: Option<UserId>,
    session: Option<SessionId>,
    connection: Option<ConnectionId>,
    status: Option<StatusId>,
    heartbeat_ms: u64,
    grace_ms: u64,
}

impl Welcome {
    pub fn new(settings: &settings::Presence, user: Option<UserId>, present: Option<(Attached, &Record)>) -> Self {
        Self {
            user,
            session: present.map(|(attached, _)| attached.session),
            connection: present.map(|(attached, _)| attached.connection),
            status: present.map(|(_, record)| record.status().clone()),
            heartbeat_ms: settings.heartbeat.as_millis() as u64,
            grace_ms: settings.grace.as_millis() as u64,
        }
    }
}

/// An `error` frame. The socket stays open.
#[derive(Debug, Serialize)]
pub struct FrameError {
    pub code: ErrorCode,
    pub detail: String,
    /// The watch that this refuses or ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<WatchId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    BadFrame,
    Forbidden,
    Limit,
    Unavailable,
}

impl FrameError {
    pub fn new(code: ErrorCode, detail: impl ToString) -> Self {
        Self { code, detail: detail.to_string(), id: None }
    }
}

impl From<Forbidden> for FrameError {
    fn from(forbidden: Forbidden) -> Self {
        Self::new(ErrorCode::Forbidden, forbidden)
    }
}

impl From<services::Error> for FrameError {
    fn from(error: services::Error) -> Self {
        match error {
            services::Error::Forbidden(forbidden) => forbidden.into(),
            services::Error::Engine(failure) => failure.into(),
            services::Error::Fault(_) | services::Error::Invalid(_) | services::Error::Malformed(_) => {
                Self::new(ErrorCode::BadFrame, error)
            }
            _ => Self::new(ErrorCode::Unavailable, error),
        }
    }
}

impl From<Failure> for FrameError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(Refusal::Detached | Refusal::Kicked) => Self::new(ErrorCode::Forbidden, failure),
            Failure::Refused(Refusal::NotInRoom) => Self::new(ErrorCode::BadFrame, failure),
            Failure::Refused(_) | Failure::Crowded => Self::new(ErrorCode::Limit, failure),
            Failure::Backlog | Failure::OutOfMemory | Failure::Unavailable => {
                Self::new(ErrorCode::Unavailable, failure)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseCode {
    Normal = 1000,
    Protocol = 1002,
    NotUtf8 = 1007,
    TooBig = 1009,
    Restarting = 1012,
    TryLater = 1013,
    BadHello = 4400,
    BadToken = 4401,
    Kicked = 4403,
    Timeout = 4408,
    ResumedElsewhere = 4409,
    OverLimit = 4429,
}

/// A close frame.
pub struct Closing(pub CloseCode, pub String);

impl From<auth::Error> for Closing {
    fn from(error: auth::Error) -> Self {
        let code = match error {
            auth::Error::Disabled | auth::Error::NoRole => CloseCode::Kicked,
            auth::Error::KeysAway | auth::Error::SpaceUnknown => CloseCode::TryLater,
            _ => CloseCode::BadToken,
        };
        Self(code, error.to_string())
    }
}

impl From<Failure> for Closing {
    fn from(failure: Failure) -> Self {
        let code = match failure {
            Failure::Refused(Refusal::Kicked) => CloseCode::Kicked,
            Failure::Refused(_) | Failure::Crowded => CloseCode::OverLimit,
            _ => CloseCode::TryLater,
        };
        Self(code, failure.to_string())
    }
}
