//! Cuts presences and counts down for guests, who may be customers in a room with staff.
//!
//! A guest's types list their fields one by one, so a field that is added to [`Presence`] or [`Counts`] stays hidden.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    json::Json,
    record::State,
    view::{Counts, Presence, Sight},
};
use crate::directory::{Text, UserId};

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "most are whole, and a box would cost each of them an allocation")]
pub enum ShownPresence {
    Whole(Presence),
    ToGuest(GuestPresence),
}

/// All that a guest sees of someone in a room.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestPresence {
    user: UserId,
    name: Option<Text>,
    state: State,
    #[schema(value_type = Option<Value>)]
    meta: Option<Json>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ShownCounts {
    Whole(Counts),
    ToGuest(GuestCounts),
}

/// All that a guest sees of a room's counts.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestCounts {
    users: usize,
    active: usize,
    idle: usize,
}

impl Presence {
    /// A guest sees nobody outside the room, so to them a user who has left it is offline.
    pub fn shown(self, sight: Sight) -> ShownPresence {
        if sight != Sight::Guest {
            return ShownPresence::Whole(self);
        }
        let state = if self.meta.is_some() { self.state } else { State::Offline };
        ShownPresence::ToGuest(GuestPresence { user: self.user, name: self.name, state, meta: self.meta.flatten() })
    }
}

impl Counts {
    pub fn shown(self, sight: Sight) -> ShownCounts {
        match sight {
            Sight::Guest => {
                ShownCounts::ToGuest(GuestCounts { users: self.users, active: self.active, idle: self.idle })
            }
            Sight::Public | Sight::Full => ShownCounts::Whole(self),
        }
    }
}
