//! The statuses that a space offers its users.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{StatusId, Text};

pub const INITIAL: &str = "available";
pub const INVISIBLE: &str = "invisible";
pub const BREAK: &str = "break";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(from = "StoredStatus")]
pub struct Status {
    pub id: StatusId,
    pub label: Text,
    /// Whether a user with this status can be `available`.
    pub takes_work: bool,
    /// Whether it keeps a user active without input.
    pub holds_active: bool,
    /// Whether its time counts in `worked_seconds`.
    pub is_work: bool,
    /// Whether members may choose it themselves.
    pub self_set: bool,
}

/// Release 0.1 stored neither `is_work` nor `self_set`.
#[derive(Deserialize)]
struct StoredStatus {
    id: StatusId,
    label: Text,
    takes_work: bool,
    holds_active: bool,
    is_work: Option<bool>,
    self_set: Option<bool>,
}

impl From<StoredStatus> for Status {
    fn from(StoredStatus { id, label, takes_work, holds_active, is_work, self_set }: StoredStatus) -> Self {
        let (is_work, self_set) = (is_work.unwrap_or(is_usually_work(&id)), self_set.unwrap_or(true));
        Self { id, label, takes_work, holds_active, is_work, self_set }
    }
}

pub(super) fn is_usually_work(id: &str) -> bool {
    id != BREAK
}

impl Status {
    /// A status with the flags that a new one has.
    pub fn new(id: StatusId, label: Text) -> Self {
        Self { takes_work: false, holds_active: false, is_work: is_usually_work(&id), self_set: true, id, label }
    }

    /// The statuses of a new space.
    pub fn defaults() -> Vec<Self> {
        let status = |id, label: &str| Self::new(StatusId::stored(id), label.into());
        vec![
            Self { takes_work: true, ..status(INITIAL, "Available") },
            status("busy", "Busy"),
            status(BREAK, "On a break"),
            Self { holds_active: true, ..status("on_call", "On a call") },
            Self { holds_active: true, ..status("meeting", "In a meeting") },
            status(INVISIBLE, "Invisible"),
        ]
    }

    /// Whether this is `available` or `invisible`. The rules depend on those two, so a space cannot delete them.
    pub fn is_built_in(&self) -> bool {
        [INITIAL, INVISIBLE].contains(&&*self.id)
    }
}
