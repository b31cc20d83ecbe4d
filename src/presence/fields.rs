//! The fields of a presence that a watch asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
    sync::Arc,
};

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::view::SessionInRoom;

const NAMES: [&str; 20] = [
    "user",
    "name",
    "department",
    "position",
    "state",
    "state_since",
    "status",
    "status_text",
    "status_since",
    "status_until",
    "next_status",
    "available",
    "available_since",
    "load",
    "capacity",
    "since",
    "last_seen",
    "sessions",
    "devices",
    "meta",
];

/// It always has `user`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Fields(Arc<BTreeSet<&'static str>>);

impl Fields {
    /// Whether a room's watch wants each user's sessions listed.
    pub fn has_sessions(&self) -> bool {
        self.0.contains("sessions")
    }

    /// Cuts a presence, given as JSON, down to these fields. Their values stay exactly as they are written, but a list of
    /// `sessions` replaces their number. A guest's view has no such number, and so gets no list.
    pub fn of(&self, presence: &str, sessions: Option<&[SessionInRoom]>) -> String {
        let sessions = sessions.and_then(|sessions| to_raw_value(sessions).ok());
        let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(presence).unwrap_or_default();
        fields.retain(|name, _| self.0.contains(name));
        if let Some((number, list)) = fields.get_mut("sessions").zip(sessions.as_deref()) {
            *number = list;
        }
        serde_json::to_string(&fields).unwrap_or_default()
    }
}

impl TryFrom<Vec<String>> for Fields {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let known = |name: &String| {
            let found = NAMES.into_iter().find(|known| known == name);
            found.ok_or_else(|| format!("a presence has no field {name:?}; it has {}", NAMES.join(", ")))
        };
        names.iter().map(known).chain([Ok("user")]).collect::<Result<_, _>>().map(|names| Self(Arc::new(names)))
    }
}

/// Reads names with commas between them.
impl FromStr for Fields {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Vec::from_iter(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from)).try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::presence::{Sight, tests::Rig};

    #[test]
    fn every_field_of_a_presence_can_be_named() {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.join(tab, "a", 1).unwrap();
        let presence = ada.record.presence_in(&ada.key.user, Sight::Full, &"a".parse().unwrap(), None, ada.now);
        let presence = serde_json::json!(presence);
        assert_eq!(BTreeSet::from_iter(presence.as_object().unwrap().keys().map(|name| &**name)), NAMES.into());
    }
}
