//! One user's periods, spans and sessions, kept consistent even if changes are repeated, reordered or lost.
//!
//! A writer calls [`Timeline::record`] for each change, then [`Timeline::tile`] to compute where spans end, and then
//! [`Timeline::sum_days`].

use std::collections::BTreeMap;

use super::{
    days::{Day, DayKey, days},
    overlay::{Overlay, Piece, pieces},
    span::Span,
};
use crate::{
    directory::Space,
    presence::{Change, End, EndReason, PeriodId, PeriodRow, Record, SessionId, SessionRow, SpanStart},
    time::{Time, WRONG_CLOCK},
};

/// The version of a period that an import has made or extended. It is above any record's.
pub(super) const FILLED: u64 = 1 << 62;

/// A row, with the version of the record that it came from. Version 0 on an ended row means that the end was inferred
/// here, so a real end replaces it.
#[derive(Clone, Debug, PartialEq)]
pub struct Versioned<T> {
    pub row: T,
    pub version: u64,
}

/// Part of one user's history. To be tiled, it must contain all the spans of its periods. It may also contain spans of
/// other periods, which are needed to sum a whole day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub periods: BTreeMap<PeriodId, Versioned<PeriodRow>>,
    /// Keyed by start time, which is unique because a user's spans never overlap.
    pub spans: BTreeMap<Time, Span>,
    pub sessions: BTreeMap<SessionId, Versioned<SessionRow>>,
    pub days: BTreeMap<DayKey, Day>,
    /// The approved corrections, in the order of their approval.
    pub overlays: Vec<Overlay>,
}

impl Timeline {
    /// Merges a change's rows into the timeline. Call [`Self::tile`] and [`Self::sum_days`] afterwards.
    pub fn record(&mut self, change: &Change, absorbed: &[PeriodId]) {
        self.record_periods_and_sessions(change, absorbed);
        self.record_spans(change, absorbed);
    }

    /// The periods of `changes` that an import has since merged into another. If such a change is replayed, its period and
    /// spans must be left out: they would cut the merged period short, and its later spans would be lost.
    pub(super) fn absorbed(&self, changes: &[&Change], latest: &Record) -> Vec<PeriodId> {
        let filled =
            Vec::from_iter(self.periods.values().filter(|period| period.version == FILLED).map(|period| &period.row));
        let is_covered = |row: &PeriodRow| {
            let end = row.end.map_or(row.started_at, |end| end.at);
            let covers =
                |whole: &&PeriodRow| whole.started_at <= row.started_at && whole.end.is_some_and(|last| end <= last.at);
            !self.periods.contains_key(&row.id)
                && latest.online_since() != Some(row.started_at)
                && filled.iter().any(covers)
        };
        let (mut absorbed, others): (Vec<_>, Vec<_>) =
            changes.iter().flat_map(|change| &change.periods).partition(|row| is_covered(row));
        absorbed.retain(|row| others.iter().all(|other| other.id != row.id));
        absorbed.into_iter().map(|row| row.id).collect()
    }

    pub(super) fn record_periods_and_sessions(&mut self, change: &Change, absorbed: &[PeriodId]) {
        let version = change.record.version;
        for row in change.periods.iter().filter(|row| !absorbed.contains(&row.id)) {
            // An open period always has version 0, so that its row is not rewritten with every change.
            let version = if row.end.is_some() { version } else { 0 };
            let existing = self.periods.entry(row.id).or_insert_with(|| Versioned { row: row.clone(), version });
            if rank(existing.row.end, existing.version) < rank(row.end, version) {
                (existing.row.end, existing.version) = (row.end, version);
            }
            // If the live store lost the start of a period, the period is started again a moment later with the same
            // id. Keep the earlier start.
            existing.row.started_at = existing.row.started_at.min(row.started_at);
        }
        for row in &change.sessions {
            let existing = self.sessions.entry(row.id).or_insert_with(|| Versioned { row: row.clone(), version });
            // As for a period. A later start would also leave the session counted on a day that is not loaded.
            let started_at = existing.row.started_at.min(row.started_at);
            if rank(existing.row.end, existing.version) < rank(row.end, version) {
                *existing = Versioned { row: row.clone(), version };
            }
            existing.row.started_at = started_at;
        }
        self.close_before(&change.record);
    }

    pub(super) fn record_spans(&mut self, change: &Change, absorbed: &[PeriodId]) {
        let counts = |start: &&SpanStart| !absorbed.contains(&start.period);
        change.marks.iter().filter(counts).for_each(|start| self.start_span(start, change.record.version));
        let has_no_span =
            |spare: &&SpanStart| self.spans.range(spare.at..).all(|(_, span)| span.period != spare.period);
        if let Some(spare) = change.spare_mark.as_ref().filter(counts).filter(has_no_span) {
            self.start_span(spare, 0);
        }
    }

    /// Of two spans that start together, the one in the later period wins, since the earlier period is trimmed there.
    fn start_span(&mut self, &SpanStart { period, at, ref kind }: &SpanStart, version: u64) {
        let start_of = |period| self.periods.get(&period).map(|period| period.row.started_at);
        let gives_way = |span: &Span| (start_of(span.period), span.version) <= (start_of(period), Some(version));
        if self.spans.get(&at).is_none_or(gives_way) {
            self.spans.insert(
                at,
                Span { period, started_at: at, ended_at: None, kind: kind.clone(), version: Some(version) },
            );
        }
    }

    /// Infers an end for the periods that `record` has left behind and that are still open, and if the user is offline,
    /// for the sessions too. The changes that ended them were lost or have not arrived yet.
    ///
    /// A writer also calls this with the newest record that it knows, because rows can arrive after that record.
    pub fn close_before(&mut self, record: &Record) {
        let Some(last_seen) = record.last_left() else { return };
        let before = record.online_since().unwrap_or(record.changed_at);
        // Skip periods that began after `last_seen`. The record never knew of them, so it cannot say when they ended.
        let known = self.periods.values_mut().filter(|period| period.row.started_at <= last_seen);
        let periods = known.map(|Versioned { row, version }| (row.started_at, &mut row.end, version));
        let sessions = self.sessions.values_mut().filter(|_| !record.is_online());
        let sessions = sessions.map(|Versioned { row, version }| (row.started_at, &mut row.end, version));
        for (started_at, end, version) in periods.chain(sessions) {
            if end.is_none() && started_at < before {
                (*end, *version) = (Some(End { at: last_seen.max(started_at), reason: EndReason::ServerLost }), 0);
            }
        }
    }

    /// Trims periods so that they do not overlap, ends the open sessions of ended periods, and rebuilds the spans so
    /// that they cover each period exactly.
    pub fn tile(&mut self, now: Time) {
        self.trim_periods(now);
        self.tile_spans(Time(i64::MIN));
    }

    pub(super) fn trim_periods(&mut self, now: Time) {
        let mut periods: Vec<&mut Versioned<PeriodRow>> = self.periods.values_mut().collect();
        periods.sort_by_key(|period| place_in_time(&period.row));
        for index in 1..periods.len() {
            let [.., Versioned { row, version }, next] = &mut periods[..=index] else { continue };
            // A period that a wrong clock dated in the future says nothing about one that is open now.
            let is_ahead = next.row.started_at > now + WRONG_CLOCK;
            if row.end.is_none() && is_ahead && next.row.end.is_some_and(|end| end.reason != EndReason::Imported) {
                continue;
            }
            // An open period that is followed by another ends where the next starts. Its real end may be late or lost,
            // and in the meantime no time must count twice.
            let end = row.end.get_or_insert(End { at: next.row.started_at, reason: EndReason::ServerLost });
            // Periods overlap only if the live store was rolled back. If the earlier one ends last, the later one takes
            // over its end, so that trimming loses no time.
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
    }

    /// Rebuilds the spans from `from` on, which are the only ones that need to be loaded. If `from` lies inside a
    /// period, a span with a version must start there.
    pub(super) fn tile_spans(&mut self, from: Time) {
        let mut starts = BTreeMap::<PeriodId, Vec<Span>>::new();
        let mut rows = Vec::from_iter(self.periods.values().map(|period| &period.row));
        rows.sort_by_key(|row| place_in_time(row));
        for (_, span) in self.spans.extract_if(.., |_, span| self.periods.contains_key(&span.period)) {
            starts.entry(span.period).or_default().extend(span.version.is_some().then_some(span));
        }
        for row in rows {
            let mut starts = starts.remove(&row.id);
            if row.started_at >= from {
                // A period of zero length has no span of its own. If it has been extended, it copies the kind of the
                // span that ends where it starts.
                let before = self.spans.range(..row.started_at).next_back().map(|(_, span)| span);
                let before = before.filter(|span| span.ended_at == Some(row.started_at));
                cover_start(row, starts.get_or_insert_with(|| Vec::from_iter(before.map(|span| span.guess_for(row)))));
            }
            self.spans.extend(spans_of(row, starts.unwrap_or_default()).map(|span| (span.started_at, span)));
        }
    }

    /// Shortens each session that ends after its period has. That happens only if the live store was rolled back. A
    /// session may have moved on to a later period, so the one that counts is the last to start before its end.
    ///
    /// The timeline must contain every period that starts after one that it contains.
    pub fn clip_sessions(&mut self) {
        let times = |period: &Versioned<PeriodRow>| {
            let reported_end = period.row.end.filter(|_| period.version > 0);
            (period.row.started_at, reported_end.map_or(Time::NEVER, |end| end.at))
        };
        let mut periods = Vec::from_iter(self.periods.values().map(times));
        periods.sort_unstable();
        for Versioned { row, .. } in self.sessions.values_mut() {
            let Some(end) = &mut row.end else { continue };
            let started = &periods[..periods.partition_point(|(started_at, _)| *started_at <= end.at)];
            if let Some((_, period_end)) = started.last().filter(|(_, period_end)| *period_end > row.started_at) {
                end.at = end.at.min(*period_end);
            }
        }
    }

    /// Recomputes the days that are not fixed. All spans and corrections of those days must be loaded.
    pub fn sum_days(&mut self, space: &Space) {
        self.days.retain(|key, _| key.date < space.fixed_before());
        self.days.extend(self.summed_days(space));
    }

    /// What the loaded spans add to the days that are not fixed.
    pub(super) fn summed_days(&self, space: &Space) -> BTreeMap<DayKey, Day> {
        let mut starts: Vec<Time> = self.sessions.values().map(|session| session.row.started_at).collect();
        starts.sort_unstable();
        let stored = pieces(self.spans.values(), &self.overlays).into_iter().filter(Piece::is_stored);
        days(stored, &starts, space, Time::NEVER)
    }
}

/// Orders periods. If two start at the same time, one has zero length and must come first. Until its end arrives, the
/// ids decide.
fn place_in_time(period: &PeriodRow) -> (Time, bool, PeriodId) {
    (period.started_at, period.end.is_none_or(|end| end.at > period.started_at), period.id)
}

/// Decides which of two copies of a row wins. From lowest to highest: open, ended by inference (version 0), ended as
/// `ServerLost`, and ended for any other reason. A row has two ends of the same class only if the live store was rolled
/// back. The later end then wins, since it was based on more information.
fn rank(end: Option<End>, version: u64) -> (Option<(bool, bool, Time)>, u64) {
    (end.map(|end| (version > 0, end.reason != EndReason::ServerLost, end.at)), version)
}

/// Makes sure that a span starts with the period, in case the change that started the first one is late or lost.
fn cover_start(period: &PeriodRow, starts: &mut Vec<Span>) {
    let Some(first) = starts.first_mut() else { return };
    if period.end.is_some_and(|end| first.started_at >= end.at) {
        *first = first.guess_for(period);
    } else if first.started_at > period.started_at {
        let filler = Span { started_at: period.started_at, version: None, ..first.clone() };
        starts.insert(0, filler);
    }
}

/// Builds a period's spans from their starts. Each lasts until the next one starts, starts after the period's end are
/// dropped, and ended spans are split at every UTC midnight.
fn spans_of(period: &PeriodRow, mut starts: Vec<Span>) -> impl Iterator<Item = Span> {
    let end = period.end.map(|end| end.at);
    starts.retain(|start| end.is_none_or(|end| start.started_at < end));
    let ends: Vec<Option<Time>> = starts.iter().skip(1).map(|next| Some(next.started_at)).chain([end]).collect();
    starts.into_iter().zip(ends).flat_map(|(start, end)| {
        let piece =
            move |span: Span| Span { ended_at: end.map(|end| end.min(span.started_at.next_utc_midnight())), ..span };
        std::iter::successors(Some(piece(start)), move |last| {
            let cut = last.ended_at.filter(|cut| Some(*cut) < end)?;
            Some(piece(Span { started_at: cut, version: None, ..last.clone() }))
        })
    })
}
