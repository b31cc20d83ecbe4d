//! What a space does differently from the server's settings. The JSON forms are stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::duration;

/// The part of a space's settings that the rules of presence read. Each user's record has a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Rises with each edit, so that a node with an older copy cannot put it back into a record.
    pub revision: i64,
    pub presence: PresencePolicy,
    /// Whether periods, sessions and addresses are stored.
    pub history: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { revision: 0, presence: PresencePolicy::default(), history: true }
    }
}

/// Each duration is text such as `5m`, or null for the setting of the same name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PresencePolicy {
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub idle_after: Option<Duration>,
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub unattended_after: Option<Duration>,
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub overlong_after: Option<Duration>,
    /// Whether someone who is idle, but not unattended, is `available`.
    pub idle_takes_work: bool,
}

/// Each is text such as `90d`, or null for the setting of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SpaceRetention {
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub sessions: Option<Duration>,
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub spans: Option<Duration>,
    #[serde(with = "duration")]
    #[schema(value_type = Option<String>)]
    pub days: Option<Duration>,
}

impl SpaceRetention {
    pub fn or(self, other: Self) -> Self {
        Self {
            sessions: self.sessions.or(other.sessions),
            spans: self.spans.or(other.spans),
            days: self.days.or(other.days),
        }
    }
}
