//! The statuses that a space offers its users.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{StatusId, Text};

pub const INITIAL: &str = "available";
pub const INVISIBLE: &str = "invisible";
/// The one status whose time is not worked time.
pub const BREAK: &str = "break";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub id: StatusId,
    pub label: Text,
    /// Whether a user with this status can be `available`.
    pub takes_work: bool,
    /// Whether it keeps a user active without input.
    pub holds_active: bool,
}

impl Status {
    /// The statuses of a new space.
    pub fn defaults() -> Vec<Self> {
        let status = |id, label: &str| Self {
            id: StatusId::stored(id),
            label: label.into(),
            takes_work: false,
            holds_active: false,
        };
        vec![
            Self { takes_work: true, ..status(INITIAL, "Available") },
            status("busy", "Busy"),
            status(BREAK, "On a break"),
            Self { holds_active: true, ..status("on_call", "On a call") },
            Self { holds_active: true, ..status("meeting", "In a meeting") },
            status(INVISIBLE, "Invisible"),
        ]
    }

    /// Whether this is `available` or `invisible`. The rules depend on those two, so a space can change only their
    /// labels.
    pub fn is_built_in(&self) -> bool {
        [INITIAL, INVISIBLE].contains(&&*self.id)
    }
}
