//! One user's periods, spans and sessions, kept consistent whatever arrives.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{
    days::{Day, DayKey, days},
    span::Span,
};
use crate::{
    presence::{Change, End, EndReason, PeriodId, PeriodRow, Record, SessionId, SessionRow, SpanStart},
    time::{Calendar, Time},
};

/// A row with the version of the record that it came from. An end that is only presumed has version 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Versioned<T> {
    pub row: T,
    pub version: u64,
}

/// Holds every span of each period that it holds. It may hold other spans besides, to complete a day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub periods: BTreeMap<PeriodId, Versioned<PeriodRow>>,
    /// By start: a user's spans never overlap.
    pub spans: BTreeMap<Time, Span>,
    pub sessions: BTreeMap<SessionId, Versioned<SessionRow>>,
    pub days: BTreeMap<DayKey, Day>,
}

impl Timeline {
    /// Takes in a change's rows. Call [`Self::tile`] and [`Self::sum_days`] afterwards.
    pub fn record(&mut self, change: &Change) {
        let version = change.record.version;
        for row in &change.periods {
            // An open period's row is written once.
            let version = if row.end.is_some() { version } else { 0 };
            let held = self.periods.entry(row.id).or_insert_with(|| Versioned { row: row.clone(), version });
            if rank(held.row.end, held.version) < rank(row.end, version) {
                (held.row.end, held.version) = (row.end, version);
            }
            // A start that the live store lost is made again a moment later, under the same id.
            held.row.started_at = held.row.started_at.min(row.started_at);
        }
        for row in &change.sessions {
            if self.sessions.get(&row.id).is_none_or(|held| rank(held.row.end, held.version) < rank(row.end, version)) {
                self.sessions.insert(row.id, Versioned { row: row.clone(), version });
            }
        }
        change.marks.iter().for_each(|mark| self.mark(mark, version));
        let unmarked = |spare: &&SpanStart| self.spans.range(spare.at..).all(|(_, span)| span.period != spare.period);
        if let Some(spare) = change.spare_mark.as_ref().filter(unmarked) {
            self.mark(spare, 0);
        }
        self.close_before(&change.record);
    }

    fn mark(&mut self, &SpanStart { period, at, ref kind }: &SpanStart, version: u64) {
        if self.spans.get(&at).is_none_or(|held| held.version <= Some(version)) {
            self.spans.insert(
                at,
                Span { period, started_at: at, ended_at: None, kind: kind.clone(), version: Some(version) },
            );
        }
    }

    /// If the user is offline in `record`, whatever is still open from before it has lost its end, or has yet to be told
    /// of it. A writer calls this with the latest record, since rows may arrive after it.
    pub fn close_before(&mut self, record: &Record) {
        let (before, Some(last_seen)) = (record.changed_at, record.last_seen()) else { return };
        // Of a period that began later the record never knew, and `last_seen` says nothing of how long it was.
        let known = self.periods.values_mut().filter(|period| period.row.started_at <= last_seen);
        let periods = known.map(|Versioned { row, version }| (row.started_at, &mut row.end, version));
        let sessions =
            self.sessions.values_mut().map(|Versioned { row, version }| (row.started_at, &mut row.end, version));
        for (started_at, end, version) in periods.chain(sessions) {
            if end.is_none() && started_at < before {
                (*end, *version) = (Some(End { at: last_seen.max(started_at), reason: EndReason::ServerLost }), 0);
            }
        }
    }

    /// Makes periods not overlap, and spans tile them.
    pub fn tile(&mut self) {
        let mut periods: Vec<&mut Versioned<PeriodRow>> = self.periods.values_mut().collect();
        // Of two that start together, one has no length. Until its end arrives, their ids say which.
        periods.sort_by_key(|Versioned { row, .. }| {
            (row.started_at, row.end.is_none_or(|end| end.at > row.started_at), row.id)
        });
        for index in 1..periods.len() {
            let [.., Versioned { row, version }, next] = &mut periods[..=index] else { continue };
            // The true end may still come, or may be lost; either way the hour is not counted twice.
            let end = row.end.get_or_insert(End { at: next.row.started_at, reason: EndReason::ServerLost });
            // Periods overlap only if the live store was rolled back. Then the later one takes the earlier's rest.
            if let Some(next_end) = next.row.end.as_mut().filter(|next_end| *version > 0 && next_end.at < end.at) {
                *next_end = *end;
                next.version = *version;
            }
            end.at = end.at.min(next.row.started_at);
        }

        for session in self.sessions.values_mut().filter(|session| session.row.end.is_none()) {
            let started = periods.partition_point(|period| period.row.started_at <= session.row.started_at);
            let end = periods[..started].last().and_then(|period| period.row.end);
            if let Some(end) = end.filter(|end| end.at > session.row.started_at) {
                (session.row.end, session.version) = (Some(end), 0);
            }
        }

        let mut marks = BTreeMap::<PeriodId, Vec<Span>>::new();
        let rows = Vec::from_iter(periods.iter().map(|period| period.row.clone()));
        for (_, span) in self.spans.extract_if(.., |_, span| self.periods.contains_key(&span.period)) {
            marks.entry(span.period).or_default().extend(span.version.is_some().then_some(span));
        }
        for row in rows {
            // One of no length has no span, so if it takes another's rest it takes that one's kind too.
            let before = self.spans.range(..row.started_at).next_back().map(|(_, span)| span);
            let before = before.filter(|span| span.ended_at == Some(row.started_at));
            let marks =
                marks.remove(&row.id).unwrap_or_else(|| Vec::from_iter(before.map(|span| span.guess_for(&row))));
            self.spans.extend(spans_of(&row, marks).map(|span| (span.started_at, span)));
        }
    }

    /// Recomputes the days from `first` on, whose spans must all be here, out of the time from `since` on.
    /// `first` takes whatever of that time lies before it, so no hour is lost or counted twice where the days before
    /// were summed in another zone.
    pub fn sum_days(&mut self, calendar: &Calendar, first: Date, since: Time) {
        let mut starts: Vec<Time> = self.sessions.values().map(|session| session.row.started_at).collect();
        starts.sort_unstable();
        let clipped = |span: &Span| Span { started_at: span.started_at.max(since), ..span.clone() };
        let spans: Vec<Span> = self.spans.values().map(clipped).collect();
        self.days.retain(|key, _| key.date < first);
        for (key, day) in days(&spans, &starts, calendar) {
            let key = DayKey { date: key.date.max(first), ..key };
            self.days.entry(key).and_modify(|held| held.merge(&day)).or_insert(day);
        }
    }
}

/// Orders the forms of one row: open, presumed to have ended, ended by a lost server, and seen to end. A row has two
/// ends of one kind only if the live store was rolled back, and then the later end knew more.
fn rank(end: Option<End>, version: u64) -> (Option<(bool, bool, Time)>, u64) {
    (end.map(|end| (version > 0, end.reason != EndReason::ServerLost, end.at)), version)
}

/// Runs each mark up to the next, drops those past the period's end, and cuts at UTC midnights.
fn spans_of(period: &PeriodRow, mut marks: Vec<Span>) -> impl Iterator<Item = Span> {
    let end = period.end.map(|end| end.at);
    let within = |mark: &Span| end.is_none_or(|end| mark.started_at < end);
    if let Some(first) = marks.first_mut().filter(|first| !within(first)) {
        *first = first.guess_for(period);
    }
    marks.retain(within);
    if let Some(first) = marks.first().filter(|first| first.started_at > period.started_at) {
        marks.insert(0, Span { started_at: period.started_at, version: None, ..first.clone() });
    }
    let ends: Vec<Option<Time>> = marks.iter().skip(1).map(|next| Some(next.started_at)).chain([end]).collect();
    marks.into_iter().zip(ends).flat_map(|(mark, end)| {
        let piece =
            move |span: Span| Span { ended_at: end.map(|end| end.min(span.started_at.next_utc_midnight())), ..span };
        std::iter::successors(Some(piece(mark)), move |last| {
            let cut = last.ended_at.filter(|cut| Some(*cut) < end)?;
            Some(piece(Span { started_at: cut, version: None, ..last.clone() }))
        })
    })
}
