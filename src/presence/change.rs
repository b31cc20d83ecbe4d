//! The result of applying the rules once.
//!
//! A [`Change`] is queued and spooled to disk as JSON, and may be read by a later release, so a new field needs a serde
//! default.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    client::Client,
    event::Event,
    ids::{PeriodId, SessionId},
    record::{End, EndReason, Record, Session, SpanKind},
    timings::Timings,
};
use crate::{
    directory::{DepartmentId, Key, PositionId},
    time::Time,
};

/// A new version of a user's record, with its events and the history rows to write. Each row is complete, not a diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: Key,
    pub record: Arc<Record>,
    /// Whether the change must be written to history. Some changes, such as doubt, only go to watchers.
    pub durable: bool,
    pub events: Vec<Event>,
    pub periods: Vec<PeriodRow>,
    pub sessions: Vec<SessionRow>,
    /// The spans that start with this change.
    pub marks: Vec<SpanStart>,
    /// Set on the change that ends a period: a span that covers the whole period, with the kind of its last span.
    /// History uses it only if the period's earlier changes were lost, so that the period still gets its hours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spare_mark: Option<SpanStart>,
}

impl Change {
    /// A visitor's change always has a view: an open one in its record, or the row of the last one to end.
    pub fn is_of_visitor(&self) -> bool {
        let open = self.record.sessions().iter().map(|session| &session.client);
        open.chain(self.sessions.iter().map(|row| &row.client)).any(|client| client.viewed.is_some())
    }

    /// Whether the change ends a session, or has one in grace, whose grace should have been over before `time`.
    pub fn ends_session_due_before(&self, time: Time, timings: &Timings) -> bool {
        let in_grace = self.record.sessions().iter().filter_map(Session::dropped);
        self.sessions.iter().filter_map(|row| row.end).chain(in_grace).any(|end| {
            let noticed_at = if end.reason == EndReason::Timeout { end.at + timings.http_timeout } else { end.at };
            noticed_at + timings.grace < time
        })
    }

    /// The earliest start time among the change's periods and sessions. `None` if it has no rows.
    pub fn rows_since(&self) -> Option<Time> {
        let periods = self.periods.iter().map(|period| period.started_at);
        periods.chain(self.sessions.iter().map(|session| session.started_at)).min()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeriodRow {
    pub id: PeriodId,
    pub started_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRow {
    pub id: SessionId,
    pub started_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    pub last_input: Time,
    pub client: Arc<Client>,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

/// The start of a span. No end is sent: a span lasts until the next one starts or its period ends, so the spans of a
/// period cannot overlap or leave gaps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanStart {
    pub period: PeriodId,
    pub at: Time,
    pub kind: SpanKind,
}

/// A period that has no end in history.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenPeriod {
    pub id: PeriodId,
    pub started_at: Time,
    /// The start and kind of its open span.
    pub span: Option<(Time, SpanKind)>,
}

impl OpenPeriod {
    pub(super) fn last_changed_at(&self) -> Time {
        self.span.as_ref().map_or(self.started_at, |(at, _)| *at)
    }
}
