//! How far a schedule has got. Each due time becomes one [`Delivery`], which stays until everyone has it.

use std::{ops::RangeInclusive, time::Duration};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::plan::{Destination, Plan};
use crate::{
    fault::{Code, Fault},
    time::{Calendar, Time, WRONG_CLOCK},
};

/// Each wait is as long as the delivery has failed for, within these bounds.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(900);
const RETRIED_FOR: Duration = Duration::from_secs(86_400);
/// After an outage or a jump of the clock, only this many of the latest due times are made up for.
const MOST_DELIVERIES: usize = 7;
const RUNS_AN_HOUR: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub plan: Plan,
    pub progress: Progress,
}

/// Its JSON form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// A date and not an instant, so that it follows a change of the space's zone.
    due_on: Date,
    /// Oldest first.
    pub deliveries: Vec<Delivery>,
    pub last: Option<LastResult>,
    /// When someone asked for it to be sent, within the last hour.
    runs: Vec<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// When it was due or asked for. It identifies the delivery.
    pub due_at: Time,
    pub dates: RangeInclusive<Date>,
    pub try_at: Time,
    pub failing_since: Option<Time>,
    /// Those who have it, and so are left out of a retry.
    pub reached: Vec<Destination>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastResult {
    pub at: Time,
    pub error: Option<String>,
}

impl Plan {
    fn first_due_on(&self, calendar: &Calendar, now: Time) -> Date {
        let start = *self.every.around(calendar.date_of(now)).start();
        if self.at.on(start, calendar) > now { start } else { self.every.next_start(start) }
    }
}

impl Schedule {
    /// A new or changed schedule. Deliveries that are failing are tried again at once, since the change may mend them.
    pub fn with_plan(stored: Option<Self>, plan: Plan, calendar: &Calendar, now: Time) -> Self {
        let due_on = plan.first_due_on(calendar, now);
        let Some(mut stored) = stored else {
            return Self { plan, progress: Progress { due_on, deliveries: Vec::new(), last: None, runs: Vec::new() } };
        };
        stored.advance(calendar, now);
        if (stored.plan.every, stored.plan.at) != (plan.every, plan.at) {
            stored.progress.due_on = due_on;
        }
        stored.progress.deliveries.iter_mut().for_each(|delivery| delivery.try_at = now);
        Self { plan, ..stored }
    }

    pub fn next_at(&self, calendar: &Calendar) -> Time {
        self.plan.at.on(self.progress.due_on, calendar)
    }

    pub fn wake_at(&self, calendar: &Calendar) -> Time {
        self.progress.deliveries.iter().map(|delivery| delivery.try_at).fold(self.next_at(calendar), Time::min)
    }

    /// Makes a delivery of each due time that has come, and takes back what a clock that was far ahead has planned.
    pub fn advance(&mut self, calendar: &Calendar, now: Time) {
        let every = self.plan.every;
        // A new zone can put the date back, and the due time that has just been sent must not come again.
        if self.progress.due_on > every.next_start(self.plan.first_due_on(calendar, now + WRONG_CLOCK)) {
            self.progress.due_on = self.plan.first_due_on(calendar, now);
        }
        self.progress.deliveries.retain(|delivery| delivery.due_at <= now + WRONG_CLOCK);
        while self.next_at(calendar) <= now {
            self.queue(self.next_at(calendar), every.before(self.progress.due_on));
            self.progress.due_on = every.next_start(self.progress.due_on);
        }
    }

    /// Sends the day, week or month that has last ended. It replaces a delivery of those dates that is failing.
    pub fn run(&mut self, calendar: &Calendar, now: Time) -> Result<(), Fault> {
        let (Progress { runs, deliveries, .. }, hour) = (&mut self.progress, Duration::from_secs(3600));
        runs.retain(|at| at.distance(now) < hour);
        if runs.len() >= RUNS_AN_HOUR {
            let fault =
                Fault::new(Code::OverLimit, format!("a schedule may be sent by hand {RUNS_AN_HOUR} times an hour"));
            return Err(fault.limit(RUNS_AN_HOUR as u64));
        }
        runs.push(now);
        let dates = self.plan.every.before(calendar.date_of(now));
        deliveries.retain(|delivery| delivery.dates != dates || delivery.failing_since.is_none());
        self.queue(now, dates);
        Ok(())
    }

    fn queue(&mut self, due_at: Time, dates: RangeInclusive<Date>) {
        let deliveries = &mut self.progress.deliveries;
        deliveries.push(Delivery { due_at, dates, try_at: due_at, failing_since: None, reached: Vec::new() });
        deliveries.drain(..deliveries.len().saturating_sub(MOST_DELIVERIES));
    }

    pub fn delivery(&mut self, due_at: Time) -> Option<&mut Delivery> {
        self.progress.deliveries.iter_mut().find(|delivery| delivery.due_at == due_at)
    }

    /// Notes how a try has ended. `error` is `None` once everyone has the report.
    pub fn note_result(&mut self, due_at: Time, error: Option<String>, now: Time) {
        let mut is_over = error.is_none();
        if let Some(delivery) = self.delivery(due_at).filter(|_| !is_over) {
            let failing_for = now.since(*delivery.failing_since.get_or_insert(now));
            delivery.try_at = now + failing_for.clamp(FIRST_RETRY, LONGEST_RETRY);
            is_over = failing_for >= RETRIED_FOR;
        }
        self.progress.deliveries.retain(|delivery| !is_over || delivery.due_at != due_at);
        self.progress.last = Some(LastResult { at: now, error });
    }
}
