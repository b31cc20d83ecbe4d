//! What one application of the rules produces. Its JSON form is queued and spooled, so a new field needs a default.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    client::Client,
    event::Event,
    ids::{PeriodId, SessionId},
    record::{End, Record, SpanKind},
};
use crate::{
    directory::{DepartmentId, Key, PositionId},
    time::Time,
};

/// A new version of a user's record, with the events and whole rows that it brings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: Key,
    pub record: Arc<Record>,
    /// Whether history needs it. Doubt and a room's `meta` are only for watchers.
    pub durable: bool,
    pub events: Vec<Event>,
    pub periods: Vec<PeriodRow>,
    pub sessions: Vec<SessionRow>,
    pub marks: Vec<SpanStart>,
    /// With a period's end: a mark for all of it, in its last kind, in case its own marks are lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spare_mark: Option<SpanStart>,
}

impl Change {
    /// A visitor's change always has a view: an open one in its record, or the row of the last one to end.
    pub fn is_of_visitor(&self) -> bool {
        let open = self.record.sessions().iter().map(|session| &session.client);
        open.chain(self.sessions.iter().map(|row| &row.client)).any(|client| client.viewed.is_some())
    }

    /// The earliest start among its rows; `None` if it leaves the ledger as it is.
    pub fn rows_since(&self) -> Option<Time> {
        let periods = self.periods.iter().map(|period| period.started_at);
        periods.chain(self.sessions.iter().map(|session| session.started_at)).min()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeriodRow {
    pub id: PeriodId,
    pub started_at: Time,
    pub end: Option<End>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRow {
    pub id: SessionId,
    pub started_at: Time,
    pub end: Option<End>,
    pub last_input: Time,
    pub client: Arc<Client>,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

/// The start of a span. It lasts until the next mark or the end of its period, so spans always tile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpanStart {
    pub period: PeriodId,
    pub at: Time,
    pub kind: SpanKind,
}

/// A period that history holds open.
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
