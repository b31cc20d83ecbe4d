//! Events as other systems see them, and the rows that changes become.

use ring::digest::{SHA256, digest};
use rollcall_entity::event;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use utoipa::ToSchema;

use super::{
    Cursor, Result,
    rows::{from_json, from_word, parse, parse_some, some_string, to_json, to_word},
};
use crate::presence::{self, Change, Happening, SpaceId, Stamp, Time, UserId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EventType {
    #[serde(rename = "session.online")]
    SessionOnline,
    #[serde(rename = "session.offline")]
    SessionOffline,
    #[serde(rename = "user.online")]
    UserOnline,
    #[serde(rename = "user.offline")]
    UserOffline,
    #[serde(rename = "user.idle")]
    UserIdle,
    #[serde(rename = "user.active")]
    UserActive,
    #[serde(rename = "user.status")]
    UserStatus,
    #[serde(rename = "room.joined")]
    RoomJoined,
    #[serde(rename = "room.left")]
    RoomLeft,
    #[serde(rename = "alert.fired")]
    AlertFired,
    #[serde(rename = "alert.resolved")]
    AlertResolved,
}

/// An item of the feed, and the body of a webhook.
#[derive(Debug, Serialize, ToSchema)]
pub struct Event {
    /// As `after`, it gives the events that follow this one.
    pub cursor: Cursor,
    /// The same however often the event is delivered.
    pub id: String,
    pub r#type: EventType,
    pub at: Stamp,
    pub space: SpaceId,
    /// Null for an alert.
    pub user: Option<UserId>,
    /// Rises with each change to the user, or to the alert. The events of one change share it.
    pub version: i64,
    #[schema(value_type = Object)]
    pub data: Box<RawValue>,
}

impl Event {
    pub(super) fn of(row: event::Model) -> Result<Self> {
        Ok(Self {
            cursor: Cursor(row.cursor),
            r#type: from_word(&row.kind)?,
            at: Stamp(Time(row.at)),
            space: parse(&row.space)?,
            user: parse_some(row.user.as_deref())?,
            version: row.version,
            data: from_json(&row.data)?,
            id: row.id,
        })
    }
}

/// Sixteen hex digits that stand for a value.
pub fn fingerprint(value: &impl Serialize) -> String {
    digest(&SHA256, to_json(value).as_bytes()).as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The version goes first, which keeps inserts at the end of the index.
pub(super) fn event_id(version: i64, subject: &impl Serialize) -> String {
    format!("evt_{version:014x}{}", fingerprint(subject))
}

/// The same change always gives the same ids. The rows get their cursors when they are appended.
pub(super) fn rows_of(change: &Change) -> impl Iterator<Item = event::Model> {
    let Change { key, record, events, .. } = change;
    let (version, department, position) =
        (record.version.cast_signed(), record.profile.department(), record.profile.position());
    events.iter().enumerate().map(move |(index, presence::Event { at, what })| {
        let (kind, mut data) = describe(what);
        (data["department"], data["position"]) = (json!(department), json!(position));
        event::Model {
            cursor: 0,
            // With the type, because a store that was rolled back can give one version to two changes.
            id: event_id(version, &(&key.space, &key.user, index, kind)),
            kind: to_word(kind),
            at: at.0,
            space: key.space.to_string(),
            user: Some(key.user.to_string()),
            department: some_string(department),
            position: some_string(position),
            version,
            data: data.to_string(),
        }
    })
}

fn describe(happening: &Happening) -> (EventType, Value) {
    match happening {
        Happening::SessionOnline { session, device } => {
            (EventType::SessionOnline, json!({"session": session, "device": device}))
        }
        Happening::SessionOffline { session, end } => (
            EventType::SessionOffline,
            json!({"session": session, "end_reason": end.reason, "ended_at": Stamp(end.at)}),
        ),
        Happening::UserOnline { period } => (EventType::UserOnline, json!({"period": period})),
        Happening::UserOffline { period, end } => {
            (EventType::UserOffline, json!({"period": period, "end_reason": end.reason, "ended_at": Stamp(end.at)}))
        }
        Happening::UserIdle => (EventType::UserIdle, json!({})),
        Happening::UserActive => (EventType::UserActive, json!({})),
        Happening::UserStatus { status, text, by } => {
            (EventType::UserStatus, json!({"status": status, "text": text, "by": by}))
        }
        Happening::RoomJoined { room } => (EventType::RoomJoined, json!({"room": room})),
        Happening::RoomLeft { room } => (EventType::RoomLeft, json!({"room": room})),
    }
}
