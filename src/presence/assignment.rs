//! An assignment is one piece of an app's work, given to one user. The open ones are part of that user's record, so the
//! commit that adds one also checks the capacity.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::OfferId;
use crate::{
    directory::{AssignmentId, ChannelId, DepartmentId, PositionId, UserId},
    time::{Stamp, Time},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// The app's name for the work. Once this has ended, the same work can be assigned again, with another `offer`.
    pub id: AssignmentId,
    pub offer: OfferId,
    pub channel: ChannelId,
    /// The user's department and position at `offered_at`.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
    pub offered_at: Time,
    /// `None` if it needed no accepting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_by: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<AssignmentEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssignmentEnd {
    pub at: Time,
    pub reason: AssignmentEndReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AssignmentEndReason {
    Completed,
    Declined,
    Expired,
    Lost,
}

/// In the order in which they follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AssignmentState {
    Offered,
    Accepted,
    Ended,
}

/// An assignment as answers, frames and events show it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Assignment)]
pub struct ShownAssignment {
    id: AssignmentId,
    user: UserId,
    channel: ChannelId,
    state: AssignmentState,
    offered_at: Stamp,
    /// When the offer expires. Null if it needed no accepting.
    accept_by: Option<Stamp>,
    accepted_at: Option<Stamp>,
    ended_at: Option<Stamp>,
    end_reason: Option<AssignmentEndReason>,
    /// The user's at `offered_at`, as is `position`.
    department: Option<DepartmentId>,
    position: Option<PositionId>,
}

impl Assignment {
    pub fn state(&self) -> AssignmentState {
        match (self.end, self.accepted_at) {
            (Some(_), _) => AssignmentState::Ended,
            (None, Some(_)) => AssignmentState::Accepted,
            (None, None) => AssignmentState::Offered,
        }
    }

    pub fn expires_at(&self) -> Option<Time> {
        self.accept_by.filter(|_| self.state() == AssignmentState::Offered)
    }

    /// A user's period may be ended at an earlier time, but an assignment never ends before its latest step.
    pub fn ended(self, at: Time, reason: AssignmentEndReason) -> Self {
        Self { end: Some(AssignmentEnd { at: at.max(self.accepted_at.unwrap_or(self.offered_at)), reason }), ..self }
    }

    pub fn shown(&self, user: &UserId) -> ShownAssignment {
        ShownAssignment {
            id: self.id.clone(),
            user: user.clone(),
            channel: self.channel.clone(),
            state: self.state(),
            offered_at: Stamp(self.offered_at),
            accept_by: self.accept_by.map(Stamp),
            accepted_at: self.accepted_at.map(Stamp),
            ended_at: self.end.map(|end| Stamp(end.at)),
            end_reason: self.end.map(|end| end.reason),
            department: self.department.clone(),
            position: self.position.clone(),
        }
    }
}

/// What a user's record holds about assignments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workload {
    pub open: Vec<Assignment>,
    /// The last few that ended, so that a node which only sees the latest record can tell its sockets how.
    pub ended: Vec<Assignment>,
    pub last_offered_at: Time,
    /// An offer is taken only if it was made while this had its present value. See `Input::Fence`.
    pub fence: u64,
}

impl Workload {
    pub const NONE: &Self = &Self { open: Vec::new(), ended: Vec::new(), last_offered_at: Time(0), fence: 0 };

    pub fn find(&self, offer: OfferId) -> Option<&Assignment> {
        self.open.iter().chain(&self.ended).find(|assignment| assignment.offer == offer)
    }

    pub fn load_in(&self, channel: &ChannelId) -> u32 {
        self.open.iter().filter(|assignment| assignment.channel == *channel).count() as u32
    }

    pub fn load(&self) -> BTreeMap<ChannelId, u32> {
        let mut load = BTreeMap::new();
        self.open.iter().for_each(|assignment| *load.entry(assignment.channel.clone()).or_default() += 1);
        load
    }

    /// What has become of an assignment that was open. If this has no trace of it, it was lost by `now`.
    pub fn outcome_of(&self, was_open: &Assignment, now: Time) -> Assignment {
        self.find(was_open.offer).cloned().unwrap_or_else(|| was_open.clone().ended(now, AssignmentEndReason::Lost))
    }

    /// The assignments that have taken a step since `before`, with the ends first.
    pub fn steps_since(&self, before: &Self, now: Time) -> Vec<Assignment> {
        let known = before.open.iter().map(|was_open| self.outcome_of(was_open, now));
        let new = self.open.iter().filter(|open| before.find(open.offer).is_none()).cloned();
        let mut steps = Vec::from_iter(known.filter(|known| !before.open.contains(known)).chain(new));
        steps.sort_by_key(|step| step.end.is_none());
        steps
    }
}
