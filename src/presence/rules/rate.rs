//! Limits how fast one user can add to history.
//!
//! The limit is a token bucket in the user's record, so all their sockets, requests and nodes share it. Only what
//! begins something counts. An end is never refused, and needs no limit, since it follows a beginning that counted.
//!
//! Requests are refused in the order of [`Priority`]. So a tab that floods the server with statuses cannot keep the
//! user's other tabs from connecting, and costs them no hours.

use std::time::Duration;

use super::transition::Transition;
use crate::{
    presence::{
        ids::ConnectionId,
        input::Refusal,
        record::{Attention, Record},
        timings::ChangeRate,
    },
    time::Time,
};

/// How many more changes each priority is allowed than the one before it: enough for 64 tabs to connect four times.
const RESERVE: u32 = 256;
/// A report of input is *brief* if the user would be idle or unattended again within this time.
const BRIEF: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(super) enum Priority {
    /// Setting a status, joining a room or sending to one. A refusal costs no time online.
    Low,
    /// Starting a session, bringing new claims, or a brief report of input.
    Normal,
    /// Resuming a session, which keeps a period unbroken.
    High,
}

impl ChangeRate {
    fn time_for(self, changes: u32) -> Duration {
        Duration::from_secs(60) / self.per_minute * changes
    }

    /// The time that the bucket needs to refill. More than the rules can have charged is left over from a wrong clock
    /// or from other settings, and is forgiven.
    fn debt(self, full_at: Time, now: Time) -> Duration {
        let most = self.time_for(self.burst.saturating_add(3 * RESERVE));
        Some(full_at.since(now)).filter(|debt| *debt <= most).unwrap_or_default()
    }

    /// When the bucket will be full after one more change.
    fn charged(self, full_at: Time, now: Time) -> Time {
        now + (self.debt(full_at, now) + self.time_for(1))
    }

    fn allows(self, full_at: Time, now: Time, priority: Priority) -> bool {
        self.charged(full_at, now) <= now + self.time_for(self.burst.saturating_add(priority as u32 * RESERVE))
    }
}

impl Transition<'_> {
    /// Counts one change of the user's own, unless it is one too many.
    pub(super) fn spend(&mut self, priority: Priority) -> Result<(), Refusal> {
        self.spend_from(|record| &mut record.rate_full_at, priority)
    }

    /// Counts a change that another user makes. It has a bucket of its own, so that neither can block the other.
    pub(super) fn spend_for_others(&mut self) -> Result<(), Refusal> {
        self.spend_from(|record| &mut record.others_rate_full_at, Priority::Low)
    }

    /// Counts a change that is part of a request which was already allowed.
    pub(super) fn charge(&mut self) {
        self.record.rate_full_at = self.context.timings.change_rate.charged(self.record.rate_full_at, self.at);
    }

    fn spend_from(&mut self, bucket: fn(&mut Record) -> &mut Time, priority: Priority) -> Result<(), Refusal> {
        let (rate, full_at) = (self.context.timings.change_rate, bucket(&mut self.record));
        if !rate.allows(*full_at, self.at, priority) {
            return Err(Refusal::TooManyChanges { room: None });
        }
        *full_at = rate.charged(*full_at, self.at);
        Ok(())
    }

    /// Notes input that a client reports. By always dating it just under `idle_after` ago, a client could turn its
    /// user active and idle again with every frame, so such a report counts as a change. Recent input never does.
    pub fn report_input(&mut self, connection: ConnectionId, last_input: Time) -> Result<(), Refusal> {
        let (now, timings) = (self.at, self.context.timings);
        let noted = Attention::at(now, last_input.min(now), timings);
        let is_brief = noted.falls_at(timings).is_some_and(|at| at < now + BRIEF.min(timings.idle_after / 2));
        if is_brief && self.record.on_connection(connection).is_some_and(|had| noted.level < had.attention.level) {
            self.spend(Priority::Normal)?;
        }
        self.note_input(connection, last_input);
        Ok(())
    }
}
