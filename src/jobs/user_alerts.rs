//! Finds the users for whom one space's absence and overrun alerts start or stop firing.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    alerts::{Condition, ResolveReason},
    directory::{Space, UserId},
    history::{self, Alert, Filter, History, UserVerdicts},
    live::{RecordReader, SharedRoster},
    presence::{Record, Sight, roster::Selection},
    shifts::Shift,
    time::Time,
};

/// More wait for the next round, so that no transaction holds the write lock for long.
const CHANGED_AT_ONCE: usize = 2048;

pub struct UserAlerts<'a> {
    pub history: &'a History,
    pub reader: &'a RecordReader,
    pub space: &'a Arc<Space>,
    pub roster: &'a SharedRoster,
    pub now: Time,
}

/// Someone for whom an alert may hold, with their running shift.
type Candidate = (UserId, Arc<Record>, Option<Shift>);

impl UserAlerts<'_> {
    /// `None` if nothing changes. While `is_starting`, people may not have found the node yet, so only those who are
    /// connected can be judged.
    pub async fn judge(&self, alert: &Alert, is_starting: bool) -> history::Result<Option<UserVerdicts>> {
        let Self { space, now, .. } = *self;
        let applies = alert.rule.applies_at(now, &space.calendar);
        let candidates = if applies { self.candidates(alert).await? } else { Vec::new() };
        let holds = |(user, record, shift): &Candidate| {
            alert.rule.condition.holds_for(record, shift.as_ref(), alert.about.contains_key(user), space, now)
        };
        let found = BTreeSet::from_iter(candidates.into_iter().filter(holds).map(|(user, ..)| user));
        let is_connected =
            |user: &UserId| self.roster.ask(|roster| roster.record(user).is_some_and(|it| it.is_connected()));
        let fired = found.iter().filter(|user| !is_starting && !alert.about.contains_key(*user));
        let resolved = alert.about.keys().filter(|user| !found.contains(*user) && (!is_starting || is_connected(user)));
        let verdicts = UserVerdicts {
            fired: fired.take(CHANGED_AT_ONCE).cloned().collect(),
            resolved: resolved.take(CHANGED_AT_ONCE).cloned().collect(),
            reason: if applies { ResolveReason::Cleared } else { ResolveReason::OutOfHours },
        };
        Ok(Some(verdicts).filter(|verdicts| !verdicts.fired.is_empty() || !verdicts.resolved.is_empty()))
    }

    async fn candidates(&self, alert: &Alert) -> history::Result<Vec<Candidate>> {
        let selection = Selection { department: alert.rule.department.as_ref(), ..Selection::default() };
        match &alert.rule.condition {
            Condition::Absence { .. } => self.on_shift(alert).await,
            Condition::Overrun { status, .. } => {
                let members = self.roster.ask(|roster| {
                    let is_in_use = roster.counts(self.space, selection, Sight::Full).by_status.contains_key(status);
                    if is_in_use { roster.members(self.space, selection) } else { Vec::new() }
                });
                Ok(members.into_iter().map(|(user, record)| (user, record, None)).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The enabled users whose shifts are running.
    async fn on_shift(&self, alert: &Alert) -> history::Result<Vec<Candidate>> {
        let Self { history, reader, space, roster, now } = *self;
        let departments = alert.rule.department.as_ref().map(|top| history.department_set(space.subtree(top)));
        let mut shifts = history.running_shifts(&Filter { departments, ..Filter::all(space.id.clone()) }, now).await?;
        shifts.retain(|shift| !space.is_disabled(&shift.user));
        // Once it is firing, it only matters whether they are back, and so history need not say when they left.
        let is_needed =
            |user: &&UserId| !alert.about.contains_key(*user) || roster.ask(|roster| roster.record(user).is_some());
        let users = Vec::from_iter(shifts.iter().map(|shift| &shift.user).filter(is_needed));
        let mut records = reader.records_in(roster, &space.id, &users).await?;
        Ok(shifts
            .into_iter()
            .map(|it| (it.user.clone(), records.remove(&it.user).unwrap_or_default(), Some(it)))
            .collect())
    }
}
