//! Merges imported sessions into a timeline. They add time only where the user has no period, and never change time
//! that is already recorded. Also repairs periods and spans that do not match.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{
    span::Span,
    timeline::{FILLED, Timeline, Versioned},
};
use crate::{
    directory::StatusId,
    presence::{Choice, End, EndReason, PeriodId, PeriodRow, SessionRow, SpanKind, State},
    time::Time,
};

/// An ended period, or the period that an imported session would make on its own.
struct Stretch {
    id: PeriodId,
    started_at: Time,
    end: End,
    /// The kind of time that an imported session adds. `None` for a period that is recorded.
    adds: Option<SpanKind>,
}

impl Stretch {
    fn is_recorded(&self) -> bool {
        self.adds.is_none()
    }
}

pub struct ImportedSession {
    pub row: SessionRow,
    /// `available` if there is none.
    pub status: Option<StatusId>,
}

impl ImportedSession {
    fn kind(&self) -> SpanKind {
        let (department, position) = (self.row.department.clone(), self.row.position.clone());
        let status = self.status.clone().unwrap_or_else(|| Choice::default().id);
        SpanKind { state: State::Active, excluded: None, status, department, position }
    }
}

/// The times from which the imported stretches add each kind of time. Where they overlap, the earlier one counts.
fn kinds_by_start(run: &[Stretch]) -> BTreeMap<Time, &SpanKind> {
    let (mut kinds, mut reach) = (BTreeMap::new(), Time(i64::MIN));
    for (stretch, kind) in run.iter().filter_map(|stretch| Some((stretch, stretch.adds.as_ref()?))) {
        if stretch.end.at > reach && kinds.values().next_back() != Some(&kind) {
            kinds.insert(stretch.started_at.max(reach), kind);
        }
        reach = reach.max(stretch.end.at);
    }
    kinds
}

impl Timeline {
    /// Adds ended sessions, skipping any with the same start, end and device as an existing one, and returns those
    /// that it added. Their time is active, and belongs to their department and position.
    ///
    /// No session may overlap an open period, and the timeline must contain every period that a session touches. Call
    /// [`Self::tile`] afterwards.
    ///
    /// The new sessions and spans get `import` as their version, by which [`Self::unfill`] finds them. The periods that it
    /// makes or extends get [`FILLED`].
    pub fn fill(&mut self, sessions: impl IntoIterator<Item = ImportedSession>, import: u64) -> Vec<SessionRow> {
        let identity = |row: &SessionRow| (row.started_at, row.end.map(|end| end.at), row.client.device.clone());
        let mut known: BTreeSet<_> = self.sessions.values().map(|session| identity(&session.row)).collect();
        let recorded = self.periods.values().filter_map(|Versioned { row, .. }| {
            Some(Stretch { id: row.id, started_at: row.started_at, end: row.end?, adds: None })
        });
        let mut stretches: Vec<Stretch> = recorded.collect();
        let mut added = Vec::new();
        for session in sessions {
            let (adds, row) = (Some(session.kind()), session.row);
            stretches.extend(row.end.map(|end| Stretch {
                id: PeriodId(row.id.0),
                started_at: row.started_at,
                end,
                adds,
            }));
            if known.insert(identity(&row)) {
                self.sessions.insert(row.id, Versioned { row: row.clone(), version: import });
                added.push(row);
            }
        }

        stretches.sort_by_key(|stretch| (stretch.started_at, stretch.end.at));
        let mut reach = Time(i64::MIN);
        let mut runs: Vec<Vec<Stretch>> = Vec::new();
        for stretch in stretches {
            let touches = stretch.started_at <= reach;
            reach = reach.max(stretch.end.at);
            match runs.last_mut().filter(|_| touches) {
                Some(run) => run.push(stretch),
                None => runs.push(vec![stretch]),
            }
        }
        for run in runs.iter().filter(|run| run.iter().any(|stretch| !stretch.is_recorded())) {
            self.join(run, import);
        }
        added
    }

    /// Merges stretches that overlap or touch into one period. It keeps the id of the first recorded stretch, if there is
    /// one.
    fn join(&mut self, run: &[Stretch], import: u64) {
        let recorded = || run.iter().filter(|stretch| stretch.is_recorded());
        let (Some(first), Some(last)) =
            (run.first(), run.iter().max_by_key(|stretch| (stretch.end.at, stretch.is_recorded())))
        else {
            return;
        };
        let row =
            PeriodRow { id: recorded().next().unwrap_or(first).id, started_at: first.started_at, end: Some(last.end) };
        if self.periods.get(&row.id).is_some_and(|existing| existing.row == row) {
            return;
        }
        let mut gaps: Vec<Range<Time>> = Vec::new();
        let mut from = row.started_at;
        for stretch in recorded() {
            gaps.push(from..stretch.started_at);
            from = from.max(stretch.end.at);
            self.periods.remove(&stretch.id);
            for (_, span) in self.spans.range_mut(stretch.started_at..stretch.end.at.max(stretch.started_at)) {
                span.period = row.id;
                // A span without a version is regenerated by `tile`, but this one may no longer be first in its period,
                // where that would happen. Give it a version so that it is kept.
                span.version = span.version.or((span.started_at == stretch.started_at).then_some(0));
            }
        }
        gaps.push(from..last.end.at);
        let kinds = kinds_by_start(run);
        for gap in gaps.into_iter().filter(|gap| !gap.is_empty()) {
            let at_start = kinds.range(..=gap.start).next_back().map(|(_, kind)| (&gap.start, kind));
            for (&started_at, &kind) in at_start.into_iter().chain(kinds.range(gap.clone())) {
                let span =
                    Span { period: row.id, started_at, ended_at: None, kind: kind.clone(), version: Some(import) };
                self.spans.insert(started_at, span);
            }
        }
        self.periods.insert(row.id, Versioned { row, version: FILLED });
    }

    /// Repairs missing rows. Spans whose period is missing get a new period row. A period that ended before `settled`
    /// and has no spans is shortened to zero length, since nothing says how to credit its time.
    pub fn reconcile(&mut self, settled: Time) {
        let mut restored = BTreeSet::new();
        for span in self.spans.values() {
            if !self.periods.contains_key(&span.period) || restored.contains(&span.period) {
                restored.insert(span.period);
                let row = PeriodRow { id: span.period, started_at: span.started_at, end: None };
                let period = self.periods.entry(span.period).or_insert(Versioned { row, version: 0 });
                period.row.end = span.ended_at.map(|at| End { at, reason: EndReason::ServerLost });
            }
        }
        let tiled: BTreeSet<PeriodId> = self.spans.values().map(|span| span.period).collect();
        for Versioned { row, .. } in self.periods.values_mut().filter(|period| !tiled.contains(&period.row.id)) {
            if let Some(end) = row.end.as_mut().filter(|end| end.at < settled) {
                end.at = row.started_at;
            }
        }
    }
}
