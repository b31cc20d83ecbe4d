//! Repairs a disagreement between a record and its history.
//!
//! Redis can lose a change that history has already stored, for example in a failover. The live record then continues
//! from the version before that change, and the two diverge. If history has ended a period, that end is final and the
//! record is changed to match (`accept_stored_end`). So is the status that was chosen last (`adopt_lost_status`). In
//! every other case the record is right, and history is corrected (`restate`).

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        change::{OpenPeriod, PeriodRow, SpanStart},
        event::EventData,
        ids::PeriodId,
        record::{End, EndReason, Period, Record, Session, SpanKind},
    },
    time::Time,
};

impl Record {
    pub fn period_id(&self) -> Option<PeriodId> {
        self.period.as_ref().map(|period| period.id)
    }

    /// Whether `open`, the period that history has open, is the record's period and has the same kind of span.
    pub fn agrees_with(&self, open: Option<&OpenPeriod>) -> bool {
        let recorded = self.period.as_ref().filter(|period| !period.unrecorded);
        let live = recorded.map(|period| (period.id, period.span.as_ref()));
        live == open.map(|open| (open.id, open.span.as_ref().map(|(_, kind)| kind)))
    }
}

impl Transition<'_> {
    /// Ends the period `id` at the end that history has for it. Sessions that have been heard from since then continue
    /// in a new period with the id `next`.
    pub fn accept_stored_end(&mut self, id: PeriodId, end: End, next: PeriodId) {
        let Some(period) = self.record.period.as_ref().filter(|period| period.id == id) else { return };
        let back_at = period.sessions.iter().filter_map(|session| session.back_after(end.at)).min();
        let later_end = period.latest_end.filter(|latest| latest.is_seen_after(end.at));
        let stale = period.sessions.iter().filter(|session| session.back_after(end.at).is_none());
        for session in Vec::from_iter(stale.map(|session| session.id)) {
            self.end_session(session, End { reason: EndReason::ServerLost, ..end });
        }
        let Some(period) = &mut self.record.period else { return };
        match back_at {
            Some(at) => {
                *period = Period {
                    latest_end: later_end,
                    ..Period::open(next, at.min(self.at), std::mem::take(&mut period.sessions))
                };
                self.record.note_seen(end.at);
            }
            None => period.latest_end = later_end.or(Some(end)),
        }
        self.raise(Effect::Durable);
    }

    /// Takes over a status that was chosen in a change which the live store lost, unless one has been chosen since.
    /// History gets that change and its event anyway, so only a span that began after it has to be corrected.
    pub fn adopt_lost_status(&mut self, lost: &Record) {
        let Record { status_state, period, profile, .. } = &mut self.record;
        let Some(chosen_at) = lost.status_state.since.filter(|since| Some(*since) > status_state.since) else { return };
        if lost.status_state.choice == status_state.choice {
            return;
        }
        *status_state = lost.status_state.clone();
        let corrected = period.as_mut().map(|period| {
            let kind = period.span.as_ref().map_or_else(|| period.span_kind(status_state, profile), SpanKind::clone);
            let kind = SpanKind { status: status_state.choice.id.clone(), ..kind };
            period.span = Some(kind.clone());
            (SpanStart { period: period.id, at: chosen_at.max(period.state_since), kind }, period.started_at)
        });
        if let Some((start, period_started_at)) = corrected {
            self.write_span_start(start, period_started_at);
        }
        self.raise(Effect::Durable);
    }

    /// Writes the record's period, span and sessions to history again if history disagrees. Does nothing if the record
    /// has changed since `version`, because the comparison is then out of date.
    pub fn restate(&mut self, version: u64, open: Option<&OpenPeriod>) {
        if self.record.version != version || self.effect > Effect::None || self.record.agrees_with(open) {
            return;
        }
        if let Some(open) = open.filter(|open| self.record.period_id() != Some(open.id)) {
            self.end_orphaned_period(open);
        }
        let Some(Period { id, started_at, span: Some(kind), sessions, .. }) = self.record.period.clone() else {
            return;
        };
        let at = open.map_or(started_at, OpenPeriod::last_changed_at).max(self.record.changed_at);
        self.write_span_start(SpanStart { period: id, at, kind }, started_at);
        if open.is_none_or(|open| open.id != id) {
            sessions.iter().for_each(|session| self.write_session(session, None));
        }
    }

    /// Ends a period that is open in history but missing from the record. It ends at the record's `last_seen` if that
    /// fits. Otherwise it ends when history was last known to be whole, or at the record's latest change if that is
    /// earlier.
    fn end_orphaned_period(&mut self, open: &OpenPeriod) {
        let remembered = self.record.last_seen.filter(|last_seen| *last_seen > open.started_at);
        let outage_start = self.context.blind.map_or(Time::NEVER, |(since, _)| since);
        let estimate = self.context.watched_until.min(outage_start).min(self.record.changed_at);
        let end = End { at: remembered.unwrap_or(estimate.max(open.last_changed_at())), reason: EndReason::ServerLost };
        self.write_period(PeriodRow { id: open.id, started_at: open.started_at, end: Some(end) });
        if !self.record.is_online() {
            self.record.note_seen(end.at);
            self.emit(EventData::UserOffline { period: open.id, end });
        }
    }
}

impl Session {
    /// If the session was heard from after `time`, the time from which it counts as online again.
    fn back_after(&self, time: Time) -> Option<Time> {
        let heard = self.last_proof > time || self.dropped().is_some_and(|end| end.is_seen_after(time));
        heard.then(|| if self.started_at > time { self.started_at } else { self.last_proof.max(time) })
    }
}

impl End {
    /// Whether this end proves that the client was alive after `time`. A `ServerLost` end is an estimate, and proves
    /// nothing.
    fn is_seen_after(&self, time: Time) -> bool {
        self.at > time && self.reason != EndReason::ServerLost
    }
}
