//! Applies a batch to only the end of a user's history, so that a change costs the same however full its day is.
//!
//! The rows that are needed depend on those already seen, so a writer takes these steps in order. Each says what to
//! load for the next.
//!
//! | step | with these rows loaded |
//! |---|---|
//! | [`Tail::new`] | The periods that reach the plan's extent, the open sessions, and the sessions that the plan names. |
//! | [`Tail::start_at`] | The *anchor*: the last span before [`Tail::anchor_before`] that has a version. |
//! | [`Tail::edit_spans`] | The spans from the anchor on. |
//! | [`Tail::sum_spans`] | The sessions that reach the spans that changed. |
//! | [`Tail::edit_days`] | The days whose sums changed, and the corrections that reach [`Tail::spans_from`]. |
//!
//! The loaded spans are summed as they were and as they are now, and the difference is applied to the stored days.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{
    days::{Day, DayKey},
    draft::differences,
    plan::UserPlan,
    timeline::{Timeline, Versioned},
};
use crate::{
    directory::Space,
    presence::{PeriodId, PeriodRow, Record, SessionRow},
    time::Time,
};

/// The difference cannot be applied, so the writer must recompute the days from a [`Draft`](super::draft::Draft).
#[derive(Debug)]
pub struct NeedsWholeDays;

pub struct Tail<'a> {
    pub plan: &'a UserPlan<'a>,
    /// The writer adds the spans and days that it loads to this.
    pub stored: Timeline,
    pub timeline: Timeline,
    /// The writer sets this if an approved correction ends at [`Self::spans_from`] or later.
    pub is_corrected: bool,
    absorbed: Vec<PeriodId>,
    /// No span or total changes before this time. It is `Time::NEVER` if none changes at all.
    changes_from: Time,
    spans_from: Time,
    /// The sums of the loaded spans, before and after the edit.
    sums: [BTreeMap<DayKey, Day>; 2],
}

impl<'a> Tail<'a> {
    /// Edits the periods and sessions. `latest` is the newer of the batch's record and the stored one.
    pub fn new(plan: &'a UserPlan<'a>, latest: &Record, stored: Timeline) -> Self {
        let (mut timeline, absorbed) = (stored.clone(), stored.absorbed(&plan.changes, latest));
        plan.changes.iter().for_each(|change| timeline.record_periods_and_sessions(change, &absorbed));
        timeline.close_before(latest);
        timeline.trim_periods(latest.changed_at);
        let changes_from = earliest_change(plan, &stored, &timeline);
        Self {
            plan,
            stored,
            timeline,
            is_corrected: false,
            absorbed,
            changes_from,
            spans_from: changes_from,
            sums: Default::default(),
        }
    }

    /// `None` if no stored span is needed: the spans do not change, or the batch holds every period from its start.
    pub fn anchor_before(&self) -> Option<Time> {
        let marks = || self.plan.changes.iter().flat_map(|change| &change.marks);
        let begins_here = |period: &Versioned<PeriodRow>| marks().any(|mark| mark.at == period.row.started_at);
        let all_are_new = self.stored.periods.is_empty() && self.timeline.periods.values().all(begins_here);
        Some(self.changes_from).filter(|from| *from != Time::NEVER && !all_are_new)
    }

    /// An anchor before this time is as good as none.
    pub fn earliest_anchor(&self) -> Time {
        self.stored.periods.values().map(|period| period.row.started_at).fold(self.changes_from, Time::min)
    }

    /// Takes the anchor's start, and returns the time from which spans must be loaded.
    pub fn start_at(&mut self, anchor: Option<Time>) -> Time {
        self.spans_from = anchor.into_iter().fold(self.earliest_anchor(), Time::max);
        self.spans_from
    }

    /// `None` if no span changes.
    pub fn spans_from(&self) -> Option<Time> {
        Some(self.spans_from).filter(|from| *from != Time::NEVER)
    }

    /// Returns a time if the sessions that end then or later must be loaded, with [`Self::add_session`]. A day counts
    /// those that start in its ended spans, and the end of a period may cut them short.
    pub fn edit_spans(&mut self) -> Option<Time> {
        let Self { plan, stored, timeline, absorbed, .. } = self;
        timeline.spans = stored.spans.clone();
        plan.changes.iter().for_each(|change| timeline.record_spans(change, absorbed));
        timeline.tile_spans(self.spans_from);
        let spans = differences(&stored.spans, &timeline.spans)
            .filter(|(_, before, after)| before.iter().chain(after).any(|span| span.ended_at.is_some()));
        let ends = differences(&stored.periods, &timeline.periods).filter_map(|(.., after)| after?.row.end);
        spans.map(|(start, ..)| *start).chain(ends.map(|end| end.at)).min()
    }

    pub fn add_session(&mut self, session: Versioned<SessionRow>) {
        self.timeline.sessions.entry(session.row.id).or_insert_with(|| session.clone());
        self.stored.sessions.insert(session.row.id, session);
    }

    /// Returns the date from which days must be loaded, if any changes.
    pub fn sum_spans(&mut self, space: &Space) -> Option<Date> {
        self.timeline.clip_sessions();
        self.sums = [self.stored.summed_days(space), self.timeline.summed_days(space)];
        differences(&self.sums[0], &self.sums[1]).map(|(key, ..)| key.date).min()
    }

    /// Fails in four rare cases: the edit reaches a fixed day, or rows that retention may have deleted; a correction lies
    /// over the tail; a stored day holds less than its spans; or a day's row loses all of its time in the tail, so that
    /// its new `last_offline_at` lies before it.
    pub fn edit_days(&mut self, space: &Space) -> Result<(), NeedsWholeDays> {
        if self.is_corrected || self.changes_from < space.sessions_since.max(*space.fixed_between().end()) {
            return Err(NeedsWholeDays);
        }
        self.timeline.days = self.stored.days.clone();
        for (key, before, after) in differences(&self.sums[0], &self.sums[1]) {
            let mut day = self.timeline.days.remove(key);
            if let Some(before) = before {
                day = Some(day.and_then(|day| day.without(before)).ok_or(NeedsWholeDays)?);
            }
            let day = match (day, after) {
                (Some(earlier), Some(after)) => earlier.followed_by(after),
                (None, Some(after)) => after.clone(),
                (Some(earlier), None) if !earlier.is_empty() => return Err(NeedsWholeDays),
                (_, None) => continue,
            };
            self.timeline.days.insert(key.clone(), day);
        }
        Ok(())
    }
}

/// The earliest time at which a span, or a day's count of sessions, may differ after the edit.
fn earliest_change(plan: &UserPlan<'_>, stored: &Timeline, edited: &Timeline) -> Time {
    let end_of = |period: &Versioned<PeriodRow>| period.row.end.map_or(Time::NEVER, |end| end.at);
    let periods = differences(&stored.periods, &edited.periods).filter_map(|(_, before, after)| {
        let moved = |time: &dyn Fn(&Versioned<PeriodRow>) -> Time| earlier_if_moved(before.map(time), after.map(time));
        moved(&|period| period.row.started_at).or_else(|| moved(&end_of))
    });
    let start_of = |session: &Versioned<SessionRow>| session.row.started_at;
    let sessions = differences(&stored.sessions, &edited.sessions)
        .filter_map(|(_, before, after)| earlier_if_moved(before.map(start_of), after.map(start_of)));
    let marks = plan.changes.iter().flat_map(|change| &change.marks);
    // A spare mark, or one after its period's end, is used if the period has no span. So the anchor must not be later.
    let spares = plan.changes.iter().flat_map(|change| &change.spare_mark);
    let ends = marks.clone().chain(spares).filter_map(|mark| edited.periods.get(&mark.period)).map(end_of);
    periods.chain(sessions).chain(marks.map(|mark| mark.at)).chain(ends).min().unwrap_or(Time::NEVER)
}

fn earlier_if_moved(before: Option<Time>, after: Option<Time>) -> Option<Time> {
    before.into_iter().chain(after).min().filter(|_| before != after)
}
