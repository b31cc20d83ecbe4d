//! Puts imported sessions into a timeline. They fill its gaps; what is recorded stays as it is.

use std::{collections::BTreeSet, ops::Range};

use super::{
    span::Span,
    timeline::{Timeline, Versioned},
};
use crate::{
    presence::{End, EndReason, PeriodId, PeriodRow, SessionRow, SpanKind},
    time::Time,
};

/// An ended period, or the period that an imported session would make on its own.
struct Piece {
    id: PeriodId,
    started_at: Time,
    end: End,
    recorded: bool,
}

impl Timeline {
    /// Adds ended sessions, whose time is of this `kind`. None may reach into an open period, and every period that
    /// one touches must be here. Call [`Self::tile`] afterwards.
    ///
    /// A period that grows takes `version`, so that no late change can cut it back.
    pub fn fill(&mut self, sessions: impl IntoIterator<Item = SessionRow>, kind: &SpanKind, version: u64) {
        let identity = |row: &SessionRow| (row.started_at, row.end.map(|end| end.at), row.client.device.clone());
        let mut known: BTreeSet<_> = self.sessions.values().map(|session| identity(&session.row)).collect();
        let recorded = self.periods.values().filter_map(|Versioned { row, .. }| {
            Some(Piece { id: row.id, started_at: row.started_at, end: row.end?, recorded: true })
        });
        let mut pieces: Vec<Piece> = recorded.collect();
        for row in sessions.into_iter().filter(|row| known.insert(identity(row))) {
            let piece = |end| Piece { id: PeriodId(row.id.0), started_at: row.started_at, end, recorded: false };
            pieces.extend(row.end.map(piece));
            self.sessions.insert(row.id, Versioned { row, version });
        }

        pieces.sort_by_key(|piece| (piece.started_at, piece.end.at));
        let mut reach = Time(i64::MIN);
        let mut runs: Vec<Vec<Piece>> = Vec::new();
        for piece in pieces {
            let touches = piece.started_at <= reach;
            reach = reach.max(piece.end.at);
            match runs.last_mut().filter(|_| touches) {
                Some(run) => run.push(piece),
                None => runs.push(vec![piece]),
            }
        }
        for run in runs.iter().filter(|run| run.iter().any(|piece| !piece.recorded)) {
            self.join(run, kind, version);
        }
    }

    /// Makes one period of pieces that touch, under the id of the first that was recorded.
    fn join(&mut self, run: &[Piece], kind: &SpanKind, version: u64) {
        let recorded = || run.iter().filter(|piece| piece.recorded);
        let (Some(first), Some(last)) = (run.first(), run.iter().max_by_key(|piece| (piece.end.at, piece.recorded)))
        else {
            return;
        };
        let row =
            PeriodRow { id: recorded().next().unwrap_or(first).id, started_at: first.started_at, end: Some(last.end) };
        if self.periods.get(&row.id).is_some_and(|held| held.row == row) {
            return;
        }
        let mut gaps: Vec<Range<Time>> = Vec::new();
        let mut from = row.started_at;
        for piece in recorded() {
            gaps.push(from..piece.started_at);
            from = from.max(piece.end.at);
            self.periods.remove(&piece.id);
            for (_, span) in self.spans.range_mut(piece.started_at..piece.end.at.max(piece.started_at)) {
                span.period = row.id;
                // It no longer opens a period, so it cannot be derived afresh.
                span.version = span.version.or((span.started_at == piece.started_at).then_some(0));
            }
        }
        gaps.push(from..last.end.at);
        for gap in gaps.into_iter().filter(|gap| !gap.is_empty()) {
            let span =
                Span { period: row.id, started_at: gap.start, ended_at: None, kind: kind.clone(), version: Some(0) };
            self.spans.insert(gap.start, span);
        }
        self.periods.insert(row.id, Versioned { row, version });
    }

    /// Gives a period back to spans that have lost theirs, and takes the length from a period that ended before
    /// `settled` and has no span to say what its time was.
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
