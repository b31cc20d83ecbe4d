//! Describes an event's `data` in the OpenAPI document. The data itself is stored as JSON, and sent as it is.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    alerts::Rule,
    directory::{AlertId, Capacity, DepartmentId, PositionId, RoomId, Skills, StatusId, Text, UserId},
    presence::{PeriodId, SessionId, ShownAssignment},
    time::Stamp,
};

/// Which fields there are depends on the event's `type`. An alert's events have its rule, and an assignment's have the
/// assignment.
#[derive(Serialize, ToSchema)]
#[schema(as = EventData)]
#[allow(dead_code, reason = "it only describes")]
pub struct EventFields {
    #[serde(flatten)]
    rule: Option<Rule>,
    #[serde(flatten)]
    assignment: Option<ShownAssignment>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    session: Option<SessionId>,
    device: Option<Text>,
    period: Option<PeriodId>,
    /// Of a session, a period or an assignment.
    end_reason: Option<String>,
    status: Option<StatusId>,
    text: Option<Text>,
    /// Who set the status, or took the correction's step.
    by: Option<UserId>,
    enabled: Option<bool>,
    skills: Option<Skills>,
    capacity: Option<Capacity>,
    room: Option<RoomId>,
    /// The correction's id.
    correction: Option<String>,
    from: Option<Stamp>,
    to: Option<Stamp>,
    action: Option<String>,
    /// Why a correction was asked for, or why an alert was resolved.
    reason: Option<String>,
    note: Option<Text>,
    /// Of a correction or an assignment.
    state: Option<String>,
    alert: Option<AlertId>,
    /// The user whom an absence or overrun alert is about, and their name.
    about: Option<UserId>,
    about_name: Option<Text>,
    count: Option<u32>,
    baseline: Option<u32>,
    fired_at: Option<Stamp>,
}
