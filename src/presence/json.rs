//! A JSON value that a client has given, and that the server only passes on.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

/// It is kept in serialised form, since it is sent far more often than it is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Json(Arc<RawValue>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` is {bytes} bytes of JSON; the limit is {limit}")]
pub struct TooLarge {
    field: &'static str,
    bytes: usize,
    pub limit: usize,
}

impl Json {
    pub(super) fn new(value: &Value) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("a `Value` has only string keys").into())
    }

    /// `field` names the value in the error.
    pub(super) fn within(limit: usize, field: &'static str, value: &Value) -> Result<Self, TooLarge> {
        let json = Self::new(value);
        let bytes = json.0.get().len();
        if bytes > limit { Err(TooLarge { field, bytes, limit }) } else { Ok(json) }
    }

    /// Its keys and values. Anything but an object has none.
    pub(super) fn entries(&self) -> Map<String, Value> {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}
