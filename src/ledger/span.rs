//! A span: a piece of a period in which nothing changes. Every total is a sum of spans.

use crate::{
    presence::{PeriodId, PeriodRow, SpanKind},
    time::Time,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub period: PeriodId,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub kind: SpanKind,
    /// The version of the record that started this span, or the number of the import that added it, which is lower than
    /// any version. `None` if the span was derived from its neighbour, such as the second half of a span split at UTC
    /// midnight. `Timeline::tile` discards and regenerates those.
    pub version: Option<u64>,
}

impl Span {
    /// A copy of this span, moved to the start of a period that has no span of its own. It has version 0, so a real
    /// span with that start replaces it.
    pub(super) fn guess_for(&self, period: &PeriodRow) -> Self {
        Self { period: period.id, started_at: period.started_at, version: Some(0), ..self.clone() }
    }
}
