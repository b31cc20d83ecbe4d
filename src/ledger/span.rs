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
    /// `None` where the span only carries on its neighbour, as after a UTC midnight. Such spans are derived afresh.
    pub version: Option<u64>,
}

impl Span {
    /// A mark of this kind for a period that has none of its own. Any true one replaces it.
    pub(super) fn guess_for(&self, period: &PeriodRow) -> Self {
        Self { period: period.id, started_at: period.started_at, version: Some(0), ..self.clone() }
    }
}
