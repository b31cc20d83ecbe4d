//! Lays approved corrections over a user's spans. The spans stay as they were recorded, and totals are sums of the
//! [`Piece`]s that the two make together.

use std::{borrow::Cow, collections::BTreeMap, ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::span::Span;
use crate::{
    directory::{DepartmentId, INITIAL, PositionId, StatusId},
    presence::{CorrectionId, SpanKind, State},
    time::Time,
};

pub const LONGEST_CORRECTION: Duration = Duration::from_secs(48 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CorrectionAction {
    /// The whole range counts as active.
    Credit,
    /// The range counts for nothing.
    Void,
}

/// What a correction does once it is approved.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlay {
    pub id: CorrectionId,
    pub times: Range<Time>,
    pub action: CorrectionAction,
    /// If there is none, credited time keeps its recorded status.
    pub status: Option<StatusId>,
    /// Where credited time belongs if no span covers it. The first begins with the correction. They are settled at the
    /// approval, so that a day's totals never depend on the spans of other days.
    pub units: Vec<UnitFrom>,
}

impl Overlay {
    /// The departments that its time within `times` belongs to where no span covers it, each with its first instant there.
    pub fn departments_within(&self, times: &Range<Time>) -> impl Iterator<Item = (Option<&DepartmentId>, Time)> {
        let ends = self.units.iter().skip(1).map(|UnitFrom(from, ..)| *from).chain([self.times.end]);
        self.units.iter().zip(ends).filter_map(|(UnitFrom(from, department, _), end)| {
            let start = times.start.max(*from);
            (start < times.end.min(end)).then_some((department.as_ref(), start))
        })
    }
}

/// A department and a position, and the time from which they apply. Its JSON form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitFrom(pub Time, pub Option<DepartmentId>, pub Option<PositionId>);

/// A stretch of time with a span, a correction or both. What is left of an open span ends at `Time::NEVER`.
#[derive(Clone, Debug)]
pub struct Piece<'a> {
    pub times: Range<Time>,
    pub recorded: Option<&'a Span>,
    pub overlay: Option<&'a Overlay>,
}

impl<'a> Piece<'a> {
    /// What the time counts as. `None` if it is voided.
    pub fn counted(&self) -> Option<Cow<'a, SpanKind>> {
        let recorded = self.recorded.map(|span| &span.kind);
        let Some(overlay) = self.overlay else { return recorded.map(Cow::Borrowed) };
        let unit = overlay.units.iter().rfind(|UnitFrom(from, ..)| *from <= self.times.start);
        let (department, position) = match (recorded, unit) {
            (Some(SpanKind { department, position, .. }), _) | (None, Some(UnitFrom(_, department, position))) => {
                (department.clone(), position.clone())
            }
            (None, None) => (None, None),
        };
        let status = overlay.status.as_ref().or(recorded.map(|kind| &kind.status));
        let status = status.cloned().unwrap_or_else(|| StatusId::stored(INITIAL));
        let credited = SpanKind { state: State::Active, excluded: None, status, department, position };
        (overlay.action == CorrectionAction::Credit).then_some(Cow::Owned(credited))
    }

    /// Whether it is in the stored days. The uncorrected time of an open span is not: a report adds that when it runs.
    pub fn is_stored(&self) -> bool {
        self.overlay.is_some() || self.recorded.is_some_and(|span| span.ended_at.is_some())
    }
}

/// The pieces, in no order. `spans` must be in the order of time, and `overlays` in that of their approval.
pub fn pieces<'a>(spans: impl IntoIterator<Item = &'a Span>, overlays: &'a [Overlay]) -> Vec<Piece<'a>> {
    let extent = |span: &'a Span| (span.started_at..span.ended_at.unwrap_or(Time::NEVER), span);
    let (spans, on_top) = (Vec::from_iter(spans.into_iter().map(extent)), on_top(overlays));
    let mut pieces = Vec::with_capacity(spans.len());
    for (times, span) in &spans {
        pieces.extend(cut(times, &on_top).map(|(times, overlay)| Piece { times, recorded: Some(span), overlay }));
    }
    for (times, overlay) in on_top.iter().filter(|(_, overlay)| overlay.action == CorrectionAction::Credit) {
        let gaps = cut(times, &spans).filter(|(_, span)| span.is_none());
        pieces.extend(gaps.map(|(times, _)| Piece { times, recorded: None, overlay: Some(overlay) }));
    }
    pieces
}

/// Which correction counts when, in the order of time. As with spans, no stretch crosses a UTC midnight or a change of
/// department.
pub fn on_top(overlays: &[Overlay]) -> Vec<(Range<Time>, &Overlay)> {
    let mut starts = BTreeMap::<Time, Option<&Overlay>>::new();
    for overlay @ Overlay { times, units, .. } in overlays {
        let uncovered = starts.range(..=times.end).next_back().and_then(|(_, below)| *below);
        starts.extract_if(times.clone(), |_, _| true).for_each(drop);
        let midnights = std::iter::successors(Some(times.start), |at| Some(at.next_utc_midnight()));
        let own = midnights.take_while(|at| *at < times.end).chain(units.iter().map(|UnitFrom(from, ..)| *from));
        starts.extend(own.map(|at| (at, Some(overlay))).chain([(times.end, uncovered)]));
    }
    let stretches = starts.iter().zip(starts.keys().skip(1));
    stretches.filter_map(|((start, overlay), end)| Some((*start..*end, (*overlay)?))).collect()
}

/// Cuts `times` into the parts that each of `covers` overlaps and the parts that none does. The covers must be in order.
pub fn cut<T: Copy>(
    times: &Range<Time>,
    covers: &[(Range<Time>, T)],
) -> impl Iterator<Item = (Range<Time>, Option<T>)> {
    let Range { mut start, end } = *times;
    std::iter::from_fn(move || {
        let next = covers.get(covers.partition_point(|(cover, _)| cover.end <= start));
        let (until, cover) = match next {
            Some((times, cover)) if times.start <= start => (times.end, Some(*cover)),
            Some((times, _)) => (times.start, None),
            None => (end, None),
        };
        let until = until.min(end);
        (start < until).then(|| (std::mem::replace(&mut start, until)..until, cover))
    })
}
