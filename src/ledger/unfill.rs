//! Takes an import's sessions and spans out of a timeline again, and cuts the periods that it extended or joined.

use std::{collections::BTreeSet, ops::Range};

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
        let sessions = BTreeSet::from_iter(self.sessions.extract_if(.., is_imported).map(|(id, _)| PeriodId(id.0)));
        // A session of no length has made a period without spans.
        self.periods.retain(|id, Versioned { row, .. }| {
            !sessions.contains(id) || row.end.is_none_or(|end| end.at > row.started_at)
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
        !sessions.is_empty() || !cut.is_empty()
    }

    /// Replaces a period with one for each unbroken run of its spans.
    fn cut_at_gaps(&mut self, id: PeriodId) {
        let Some(Versioned { row: whole, version }) = self.periods.remove(&id) else { return };
        let mut spans = Vec::from_iter(self.spans.values_mut().filter(|span| span.period == id));
        let runs = Vec::from_iter(spans.chunk_by_mut(|one, next| one.ended_at == Some(next.started_at)));
        let is_whole = runs.len() == 1;
        for run in runs {
            let (started_at, ended_at) = (run[0].started_at, run[run.len() - 1].ended_at);
            // Nothing says which run the id came from, and a replayed change would stretch a wrong one over the gap.
            let id = if is_whole { id } else { id.dated(started_at) };
            run.iter_mut().for_each(|span: &mut &mut Span| span.period = id);
            let ends = whole.end.into_iter().chain(self.sessions.values().filter_map(|session| session.row.end));
            let end = ended_at
                .map(|at| ends.into_iter().find(|end| end.at == at).unwrap_or(End { at, reason: EndReason::Imported }));
            self.periods.insert(id, Versioned { row: PeriodRow { id, started_at, end }, version });
        }
    }
}
