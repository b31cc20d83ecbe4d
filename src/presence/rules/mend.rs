//! Bringing a record and its history back into agreement.
//!
//! A shared store that loses a change can fork a record: history gets that change, while the store goes on from the
//! version before it. An end in history stands, so the record gives way to it. In all else the record is right.

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        change::{OpenPeriod, PeriodRow, SpanStart},
        event::EventData,
        ids::PeriodId,
        record::{End, EndReason, Period, Record, Session},
    },
    time::Time,
};

impl Record {
    pub fn period_id(&self) -> Option<PeriodId> {
        self.period.as_ref().map(|period| period.id)
    }

    /// Whether history, if it holds this open, is crediting what the record says.
    pub fn agrees_with(&self, open: Option<&OpenPeriod>) -> bool {
        let live = self.period.as_ref().map(|period| (period.id, period.span.as_ref()));
        live == open.map(|open| (open.id, open.span.as_ref().map(|(_, kind)| kind)))
    }
}

impl Transition<'_> {
    /// Ends the period as history has. The sessions that have been heard from since go on, in the period `next`.
    pub fn give_way(&mut self, id: PeriodId, end: End, next: PeriodId) {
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

    /// Tells history what the record says, unless the record has changed since they were compared.
    pub fn restate(&mut self, version: u64, open: Option<&OpenPeriod>) {
        if self.record.version != version || self.effect > Effect::None || self.record.agrees_with(open) {
            return;
        }
        if let Some(open) = open.filter(|open| self.record.period_id() != Some(open.id)) {
            self.abandon(open);
        }
        let Some(Period { id, started_at, span: Some(kind), sessions, .. }) = self.record.period.clone() else {
            return;
        };
        let at = open.map_or(started_at, OpenPeriod::last_changed_at).max(self.record.changed_at);
        self.write_mark(SpanStart { period: id, at, kind }, started_at);
        if open.is_none_or(|open| open.id != id) {
            sessions.iter().for_each(|session| self.write_session(session, None));
        }
    }

    /// Ends a period that the record no longer has: as it remembers, or else when the store was last whole, or else when
    /// the record went on without it.
    fn abandon(&mut self, open: &OpenPeriod) {
        let (earliest, latest) = (open.last_changed_at(), self.record.changed_at);
        let remembered = self.record.last_seen.filter(|last_seen| *last_seen > open.started_at);
        let whole_at = self.given.blind.map(|(since, _)| since).filter(|since| (earliest..latest).contains(since));
        let end = End { at: remembered.or(whole_at).unwrap_or(latest.max(earliest)), reason: EndReason::ServerLost };
        self.write_period(PeriodRow { id: open.id, started_at: open.started_at, end: Some(end) });
        if !self.record.is_online() {
            self.record.note_seen(end.at);
            self.emit(EventData::UserOffline { period: open.id, end });
        }
    }
}

impl Session {
    /// From when it is known to have been here again, if it was heard from after `time`.
    fn back_after(&self, time: Time) -> Option<Time> {
        let heard = self.last_proof > time || self.dropped().is_some_and(|end| end.is_seen_after(time));
        heard.then(|| if self.started_at > time { self.started_at } else { self.last_proof.max(time) })
    }
}

impl End {
    /// A lost server's end is only a guess, and shows no life.
    fn is_seen_after(&self, time: Time) -> bool {
        self.at > time && self.reason != EndReason::ServerLost
    }
}
