//! Takes an import's sessions and spans out of a timeline again, and cuts the periods that it extended or joined.

use std::{collections::BTreeSet, ops::Range};

use itertools::Itertools;

use super::{
    span::Span,
    timeline::{Timeline, Versioned},
};
use crate::{
    presence::{End, EndReason, PeriodId, PeriodRow, SessionId, SessionRow, Transport},
    time::Time,
};

impl Timeline {
    /// Removes what [`Self::fill`] added for `import` within `times`, and returns whether there was anything. The
    /// timeline must contain every period that touches those times, with all its spans.
    pub fn unfill(&mut self, import: u64, times: &Range<Time>) -> bool {
        let is_within =
            |start: Time, end: Option<Time>| start >= times.start && end.is_some_and(|end| end <= times.end);
        let is_imported = |_: &SessionId, Versioned { row, version }: &mut Versioned<SessionRow>| {
            *version == import
                && row.client.transport == Transport::Import
                && is_within(row.started_at, row.end.map(|end| end.at))
        };
        let starts = BTreeSet::from_iter(self.sessions.extract_if(.., is_imported).map(|(_, it)| it.row.started_at));
        // A session of no length has made a period without spans.
        self.periods.retain(|_, Versioned { row, .. }| {
            !starts.contains(&row.started_at) || row.end != Some(imported_end(row.started_at))
        });

        let (mut cut, mut source, mut follows_gap) = (BTreeSet::new(), None, false);
        self.spans.retain(|_, span| {
            // A span without a version continues the one before it.
            source = span.version.map(|version| (span.period, version)).or(source);
            let version = source.filter(|(period, _)| *period == span.period).map(|(_, version)| version);
            let goes = version == Some(import) && is_within(span.started_at, span.ended_at);
            if std::mem::replace(&mut follows_gap, goes) {
                span.version = version;
            }
            cut.extend(goes.then_some(span.period));
            !goes
        });
        cut.iter().for_each(|period| self.cut_at_gaps(*period));
        !starts.is_empty() || !cut.is_empty()
    }

    /// Replaces a period with one for each unbroken run of its spans, and one for each visit of no length between them.
    fn cut_at_gaps(&mut self, id: PeriodId) {
        let Some(Versioned { row: whole, version }) = self.periods.remove(&id) else { return };
        let instants = self.instants_in_gaps(&whole);
        let mut spans = Vec::from_iter(self.spans.values_mut().filter(|span| span.period == id));
        let runs = Vec::from_iter(spans.chunk_by_mut(|one, next| one.ended_at == Some(next.started_at)));
        // Nothing says which piece the id came from, and a replayed change would stretch a wrong one over the gap.
        let is_whole = runs.len() + instants.len() == 1;
        let mut add = |started_at, end| {
            let id = if is_whole { id } else { id.dated(started_at) };
            self.periods.insert(id, Versioned { row: PeriodRow { id, started_at, end }, version });
            id
        };
        for end in instants {
            add(end.at, Some(end));
        }
        for run in runs {
            let mut ends = whole.end.into_iter().chain(self.sessions.values().filter_map(|session| session.row.end));
            let end = run[run.len() - 1].ended_at.map(|at| ends.find(|end| end.at == at).unwrap_or(imported_end(at)));
            let id = add(run[0].started_at, end);
            run.iter_mut().for_each(|span: &mut &mut Span| span.period = id);
        }
    }

    /// The ends of the sessions of no length that lie in `period` and touch none of its spans. Someone who was heard
    /// from only once leaves such a session, and nothing else is left of their period once an import has covered it.
    fn instants_in_gaps(&self, period: &PeriodRow) -> Vec<End> {
        let times = period.started_at..=period.end.map_or(Time::NEVER, |end| end.at);
        let touches_a_span = |at: Time| {
            let before = self.spans.range(period.started_at..=at).rfind(|(_, span)| span.period == period.id);
            before.is_some_and(|(_, span)| span.ended_at.is_none_or(|end| at <= end))
        };
        let rows = self.sessions.values().map(|session| &session.row);
        rows.filter_map(|row| row.end.filter(|end| end.at == row.started_at))
            .filter(|end| times.contains(&end.at) && !touches_a_span(end.at))
            .sorted_by_key(|end| (end.at, end.reason == EndReason::Imported))
            .dedup_by(|one, next| one.at == next.at)
            .collect()
    }
}

fn imported_end(at: Time) -> End {
    End { at, reason: EndReason::Imported }
}
