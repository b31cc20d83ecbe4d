//! `idle_ms`, which frames, heartbeats and visitors all send.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use utoipa::ToSchema;

/// How many milliseconds ago the last input was.
#[derive(Clone, Copy, Debug, ToSchema)]
#[schema(value_type = f64)]
pub struct Idle(pub Duration);

impl<'de> Deserialize<'de> for Idle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            ms if ms >= 0.0 => Ok(Self(Duration::from_millis(ms as u64))),
            _ => Err(de::Error::custom("it cannot be negative")),
        }
    }
}
