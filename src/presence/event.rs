//! The events of the feed and of webhooks.

use serde::{Deserialize, Serialize};
use strum::EnumDiscriminants;
use utoipa::ToSchema;

use super::{
    assignment::{Assignment, AssignmentState},
    ids::{PeriodId, SessionId},
    record::End,
};
use crate::{
    directory::{RoomId, StatusId, Text, UserId},
    time::Time,
};

/// Something that happened at `at`, as far as the server knew then. An event is never retracted, even if history later
/// credits less time. For example, a user may turn idle during grace, and their period then be ended at the earlier
/// time when the connection dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Time,
    pub what: EventData,
}

/// Every kind of event, with its data. `EventType` is derived from this list, and has the names that clients see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, EnumDiscriminants)]
#[serde(rename_all = "snake_case")]
#[strum_discriminants(name(EventType), derive(Serialize, Deserialize, ToSchema), doc = "The type of an event.")]
pub enum EventData {
    #[strum_discriminants(serde(rename = "session.online"))]
    SessionOnline { session: SessionId, device: Option<Text> },
    #[strum_discriminants(serde(rename = "session.offline"))]
    SessionOffline { session: SessionId, end: End },
    #[strum_discriminants(serde(rename = "user.online"))]
    UserOnline { period: PeriodId },
    #[strum_discriminants(serde(rename = "user.offline"))]
    UserOffline { period: PeriodId, end: End },
    #[strum_discriminants(serde(rename = "user.idle"))]
    UserIdle,
    #[strum_discriminants(serde(rename = "user.active"))]
    UserActive,
    #[strum_discriminants(serde(rename = "user.status"))]
    UserStatus {
        status: StatusId,
        text: Option<Text>,
        /// `None` for the API key, and when a status ran out or was reset.
        by: Option<UserId>,
    },
    #[strum_discriminants(serde(rename = "user.erased"))]
    UserErased,
    #[strum_discriminants(serde(rename = "user.changed"))]
    UserChanged,
    #[strum_discriminants(serde(rename = "correction.requested"))]
    CorrectionRequested,
    #[strum_discriminants(serde(rename = "correction.approved"))]
    CorrectionApproved,
    #[strum_discriminants(serde(rename = "correction.rejected"))]
    CorrectionRejected,
    #[strum_discriminants(serde(rename = "correction.withdrawn"))]
    CorrectionWithdrawn,
    #[strum_discriminants(serde(rename = "assignment.offered"))]
    AssignmentOffered(Box<Assignment>),
    #[strum_discriminants(serde(rename = "assignment.accepted"))]
    AssignmentAccepted(Box<Assignment>),
    #[strum_discriminants(serde(rename = "assignment.ended"))]
    AssignmentEnded(Box<Assignment>),
    #[strum_discriminants(serde(rename = "room.joined"))]
    RoomJoined { room: RoomId },
    #[strum_discriminants(serde(rename = "room.left"))]
    RoomLeft { room: RoomId },
    #[strum_discriminants(serde(rename = "alert.fired"))]
    AlertFired { count: u32, baseline: Option<u32> },
    #[strum_discriminants(serde(rename = "alert.resolved"))]
    AlertResolved { count: Option<u32>, baseline: Option<u32>, fired_at: Time, reason: String },
}

impl EventType {
    pub const OF_ASSIGNMENTS: [Self; 3] = [Self::AssignmentOffered, Self::AssignmentAccepted, Self::AssignmentEnded];
}

impl EventData {
    /// The event of an assignment's latest step.
    pub fn of_step(assignment: Assignment) -> Self {
        match assignment.state() {
            AssignmentState::Offered => Self::AssignmentOffered(assignment.into()),
            AssignmentState::Accepted => Self::AssignmentAccepted(assignment.into()),
            AssignmentState::Ended => Self::AssignmentEnded(assignment.into()),
        }
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::AssignmentOffered(it) | Self::AssignmentAccepted(it) | Self::AssignmentEnded(it) => Some(it),
            _ => None,
        }
    }
}
