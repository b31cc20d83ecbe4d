//! The fields of a `PUT`. One that is left out is `None`, and one that is null is `Some(None)`.

use std::time::Duration;

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};
use serde_json::{Value, json};

use crate::{
    directory::{Text, checked_label},
    fault::{Code, Fault},
};

/// Checks a name or label, if one was given.
pub fn given_label(field: &str, given: Option<Option<Text>>) -> Result<Option<Option<Text>>, Fault> {
    given.map(|label| checked_label(field, label)).transpose()
}

/// Changes `field` only if a value was given.
pub fn update<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}

pub fn checked_seconds(field: &str, seconds: f64, most: u64) -> Result<Duration, Fault> {
    let fault = |code| Fault::new(code, format!("`{field}` must be above zero and at most {most}")).field(field);
    if seconds > most as f64 {
        return Err(fault(Code::OutOfRange).max(most));
    }
    Duration::try_from_secs_f64(seconds).ok().filter(|lasts| !lasts.is_zero()).ok_or_else(|| fault(Code::NotPositive))
}

/// Reads a field that holds a map. PHP writes an empty one as `[]`.
pub fn map_or_empty_list<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let given = Value::deserialize(deserializer)?;
    serde_json::from_value(if given == json!([]) { json!({}) } else { given }).map_err(de::Error::custom)
}

/// As [`map_or_empty_list`], for a field whose null differs from leaving it out.
pub fn given_map<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    map_or_empty_list(deserializer).map(Some)
}
