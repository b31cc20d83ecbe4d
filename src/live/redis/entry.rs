//! Reads the entries of a shard's stream.

use serde_json::{Value, json, value::RawValue};

use crate::{directory::Key, live::cluster::ClusterEvent};

/// An entry as Redis gives it: its id, and its fields unless it was deleted. Ours are `origin` with the process that
/// added the entry, and then its kind, such as `change`, with JSON.
pub type RawEntry = (String, Option<Vec<Vec<u8>>>);

pub fn is_from((_, fields): &RawEntry, origin: &str) -> bool {
    matches!(fields.as_deref(), Some([_, found, ..]) if found == origin.as_bytes())
}

/// A change, a signal, or else [`ClusterEvent::Unreadable`].
pub fn parse((_, fields): &RawEntry) -> ClusterEvent {
    let event = match fields.as_deref() {
        Some([_, _, kind, json]) if kind == b"change" => serde_json::from_slice(json).map(ClusterEvent::Changed),
        Some([_, _, kind, json]) if kind == b"signal" => serde_json::from_slice(json).map(ClusterEvent::Signal),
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
