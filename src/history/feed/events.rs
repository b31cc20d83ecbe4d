//! The public form of an event, and the conversion of presence changes into rows of the `events` table.

use ring::digest::{SHA256, digest};
use rollcall_entity::{event, user};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use utoipa::ToSchema;

use super::{cursor::Cursor, event_fields::EventFields};
use crate::{
    clock::Clock,
    directory::{DepartmentId, Key, PositionId, RoomId, SpaceId, UserId},
    history::db::{
        error::Result,
        values::{from_json, from_word, parse, parse_some, some_string, to_json, to_word},
    },
    ledger::Step,
    presence::{self, Change, EventData, EventType},
    time::{Stamp, Time},
};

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
    #[schema(value_type = EventFields)]
    pub data: Box<RawValue>,
}

impl Event {
    /// The room that was joined or left.
    pub fn room(&self) -> Option<RoomId> {
        #[derive(Deserialize)]
        struct InRoom {
            room: RoomId,
        }
        let data = matches!(self.r#type, EventType::RoomJoined | EventType::RoomLeft).then(|| self.data.get())?;
        serde_json::from_str(data).ok().map(|InRoom { room }| room)
    }

    pub(in crate::history) fn of(row: event::Model) -> Result<Self> {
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

/// A short hash of a value: the first 16 hex digits of the SHA-256 of its JSON.
pub fn fingerprint(value: &impl Serialize) -> String {
    let hash = digest(&SHA256, to_json(value).as_bytes());
    format!("{:016x}", u64::from_be_bytes(*hash.as_ref().first_chunk().expect("SHA-256 has 32 bytes")))
}

/// An event's id. It starts with the version, which grows with time, so inserts go to the end of the index.
pub fn event_id(version: i64, subject: &impl Serialize) -> String {
    format!("evt_{version:014x}{}", fingerprint(subject))
}

/// The event rows of a change. Their ids are deterministic, so a change that is written twice adds no duplicates. They
/// get their cursors when they are appended. Those of assignments come from [`row_of_step`] instead.
pub fn rows_of(change: &Change) -> impl Iterator<Item = event::Model> {
    let Change { key, record, events, .. } = change;
    let (version, department, position) =
        (record.version.cast_signed(), record.profile.department(), record.profile.position());
    let events = events.iter().enumerate().filter(|(_, event)| event.what.assignment().is_none());
    events.map(move |(index, presence::Event { at, what })| {
        let (kind, mut data) = (EventType::from(what), data_of(what));
        (data["department"], data["position"]) = (json!(department), json!(position));
        event::Model {
            cursor: 0,
            // The id includes the type, because a live store that lost writes can reuse a version for another change.
            id: event_id(version, &(&key.space, &key.user, index, kind)),
            kind: to_word(kind),
            at: at.0,
            space: key.space.to_string(),
            user: Some(key.user.to_string()),
            department: some_string(department),
            position: some_string(position),
            version,
            data: to_json(&data),
        }
    })
}

pub fn row_of_step(key: &Key, Step { assignment, version }: &Step) -> event::Model {
    let (kind, version) = (EventType::from(EventData::of_step(assignment.clone())), version.cast_signed());
    event::Model {
        cursor: 0,
        id: event_id(version, &(assignment.offer, kind)),
        kind: to_word(kind),
        at: version / 1000,
        space: key.space.to_string(),
        user: Some(key.user.to_string()),
        department: some_string(assignment.department.as_ref()),
        position: some_string(assignment.position.as_ref()),
        version,
        data: to_json(&assignment.shown(&key.user)),
    }
}

/// An event about a user that no change to their record has. It takes the version of their stored record, since a higher one
/// would make a reader drop the changes that are still in the queue.
pub fn row_about(
    user: &user::Model,
    (department, position): (Option<&DepartmentId>, Option<&PositionId>),
    kind: EventType,
    mut data: Value,
) -> event::Model {
    let now = Clock::wall();
    (data["department"], data["position"]) = (json!(department), json!(position));
    event::Model {
        cursor: 0,
        id: event_id(now.0 * 1000, &(&user.space, &user.id, kind, &data)),
        kind: to_word(kind),
        at: now.0,
        space: user.space.clone(),
        user: Some(user.id.clone()),
        department: some_string(department),
        position: some_string(position),
        version: user.record_version,
        data: to_json(&data),
    }
}

/// The `user.erased` event. It has no department or position.
pub fn erased_row(space: &SpaceId, user: &str, version: i64, at: Time) -> event::Model {
    event::Model {
        cursor: 0,
        id: event_id(version, &(space, user, EventType::UserErased)),
        kind: to_word(EventType::UserErased),
        at: at.0,
        space: space.to_string(),
        user: Some(user.into()),
        department: None,
        position: None,
        version,
        data: json!({"department": null, "position": null}).to_string(),
    }
}

/// An event of an erased user, without their department and position.
pub fn anonymised(row: event::Model) -> Result<event::Model> {
    let mut data: Value = from_json(&row.data)?;
    (data["department"], data["position"]) = (Value::Null, Value::Null);
    Ok(event::Model { department: None, position: None, data: data.to_string(), ..row })
}

/// The event's `data`, as clients see it.
pub fn data_of(event: &EventData) -> Value {
    match event {
        EventData::SessionOnline { session, device } => json!({"session": session, "device": device}),
        EventData::SessionOffline { session, end } => {
            json!({"session": session, "end_reason": end.reason, "ended_at": Stamp(end.at)})
        }
        EventData::UserOnline { period } => json!({"period": period}),
        EventData::UserOffline { period, end } => {
            json!({"period": period, "end_reason": end.reason, "ended_at": Stamp(end.at)})
        }
        EventData::UserIdle | EventData::UserActive => json!({}),
        // Whoever stores one of these gives it its data.
        EventData::AssignmentOffered(_)
        | EventData::AssignmentAccepted(_)
        | EventData::AssignmentEnded(_)
        | EventData::UserErased
        | EventData::UserChanged
        | EventData::CorrectionRequested
        | EventData::CorrectionApproved
        | EventData::CorrectionRejected
        | EventData::CorrectionWithdrawn => json!({}),
        EventData::UserStatus { status, text, by } => json!({"status": status, "text": text, "by": by}),
        EventData::RoomJoined { room } | EventData::RoomLeft { room } => json!({"room": room}),
        EventData::AlertFired { count, baseline } => json!({"count": count, "baseline": baseline}),
        EventData::AlertResolved { count, baseline, fired_at, reason } => {
            json!({"count": count, "baseline": baseline, "fired_at": Stamp(*fired_at), "reason": reason})
        }
    }
}
