//! Reads the entries of a shard's stream.

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::shard::to_json;
use crate::{
    directory::Key,
    live::cluster::ClusterEvent,
    presence::{Change, Event, PeriodRow, SessionRow, SpanStart},
};

/// An entry as Redis gives it: its id, and its fields unless it was deleted. Ours are `origin` with the process that
/// added the entry, and then its kind, such as `change`, with JSON.
pub type RawEntry = (String, Option<Vec<Vec<u8>>>);

pub fn is_from((_, fields): &RawEntry, origin: &str) -> bool {
    matches!(fields.as_deref(), Some([_, found, ..]) if found == origin.as_bytes())
}

/// A change as JSON, without its key and its record. See `change.lua`.
pub fn rest_of(change: &Change) -> String {
    #[derive(Serialize)]
    struct Rest<'a> {
        durable: bool,
        events: &'a [Event],
        periods: &'a [PeriodRow],
        sessions: &'a [SessionRow],
        marks: &'a [SpanStart],
        #[serde(skip_serializing_if = "Option::is_none")]
        spare_mark: &'a Option<SpanStart>,
    }
    let Change { key: _, record: _, durable, events, periods, sessions, marks, spare_mark } = change;
    to_json(&Rest { durable: *durable, events, periods, sessions, marks, spare_mark })
}

/// A change, edits of `meta`, a message, a signal, or else [`ClusterEvent::Unreadable`].
pub fn parse((_, fields): &RawEntry) -> ClusterEvent {
    let event = match fields.as_deref() {
        Some([_, _, kind, json]) if kind == b"change" => serde_json::from_slice(json).map(ClusterEvent::Changed),
        Some([_, _, kind, json]) if kind == b"signal" => serde_json::from_slice(json).map(ClusterEvent::Signal),
        Some([_, _, kind, json]) if kind == b"meta" => serde_json::from_slice(json).map(ClusterEvent::Metas),
        Some([_, _, kind, json]) if kind == b"message" => serde_json::from_slice(json).map(ClusterEvent::Message),
        _ => return ClusterEvent::Unreadable,
    };
    event.unwrap_or(ClusterEvent::Unreadable)
}

/// The entry as one line of JSON. A change gets the form of a `ledger::Entry`, so that a release which can parse it can
/// replay it.
pub fn dead_letter((_, fields): &RawEntry) -> Option<String> {
    let fields = Vec::from_iter(fields.as_ref()?.iter().map(|field| String::from_utf8_lossy(field)));
    Some(match &fields[..] {
        [_, _, kind, json] if serde_json::from_str::<&RawValue>(json).is_ok() => {
            // In valid JSON, a line break can only be white space.
            format!("{{{}:{}}}", Value::from(&**kind), json.replace(['\r', '\n'], " "))
        }
        // An erasure finds a user's lines by `key`, which it could not read inside a string.
        _ => json!({"key": fields.iter().find_map(|field| key_in(field)), "fields": fields}).to_string(),
    })
}

/// The key of a change whose JSON is damaged further on.
fn key_in(text: &str) -> Option<Key> {
    let (_, rest) = text.split_once(r#""key":"#)?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}
