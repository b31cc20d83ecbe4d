//! Deadlines: the changes that happen without any input, such as grace ending, a user turning idle or a status
//! expiring.
//!
//! A record has no list of timers. `Record::next_due` derives the next deadline from its state each time.

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        assignment::AssignmentEndReason,
        ids::{ConnectionId, OfferId, SessionId},
        input::LocalSocket,
        record::{Attention, ConnectionState, End, EndReason, Level, Record, Session},
        timings::Timings,
    },
    time::Time,
};

/// A kind of deadline. If two are due in the same millisecond, the one declared first is handled first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    GraceEnds(SessionId),
    NotRenewed(SessionId),
    OfferExpires(OfferId),
    StatusExpires,
    StatusResets,
    HttpTimesOut(ConnectionId),
    Doubt(ConnectionId),
    PastAttentionFalls,
    AttentionFalls(ConnectionId),
    Overlong,
}

impl Record {
    /// The next time at which the rules must be applied, on any node. It leaves out sockets turning idle or unattended:
    /// see [`Self::held_deadline`].
    pub fn deadline(&self, timings: &Timings) -> Option<Time> {
        self.next_due(&timings.under(self.policy.as_deref()), &[]).map(|(at, _)| at)
    }

    /// The next time at which one of this node's sockets turns idle or unattended. Only this node can compute it,
    /// because only it knows their last input.
    pub fn held_deadline(&self, timings: &Timings, held: &[LocalSocket]) -> Option<Time> {
        let timings = &timings.under(self.policy.as_deref());
        let falls = held.iter().filter_map(|held| {
            let session = self.sessions().iter().find(|session| session.connection == held.connection)?;
            Attention { last_input: held.last_input.max(session.attention.last_input), ..session.attention }
                .falls_at(timings)
        });
        falls.min()
    }

    fn next_due(&self, timings: &Timings, held: &[LocalSocket]) -> Option<(Time, Due)> {
        let status = self.status_state.expires_at().map(|at| (at, Due::StatusExpires));
        let Some(period) = &self.period else {
            let reset = self.status_state.resets_at(self.last_seen, timings).map(|at| (at, Due::StatusResets));
            return status.into_iter().chain(reset).min();
        };
        let past = period.past_attention.and_then(|past| past.falls_at(timings));
        let credited = period.span.as_ref().is_some_and(|span| span.excluded.is_none());
        let overlong = credited.then(|| (period.stretch_since + timings.overlong_after, Due::Overlong));
        let user = [status, past.map(|at| (at, Due::PastAttentionFalls)), overlong];
        let offers = self.workload().open.iter().map(|open| Some((open.expires_at()?, Due::OfferExpires(open.offer))));
        user.into_iter()
            .chain(offers)
            .chain(period.sessions.iter().flat_map(|session| session.deadlines(timings, held)))
            .flatten()
            .min()
    }
}

impl Session {
    fn deadlines(&self, timings: &Timings, held: &[LocalSocket]) -> [Option<(Time, Due)>; 3] {
        let connection = self.connection;
        let falls = self.attention.falls_at(timings).map(|at| (at, Due::AttentionFalls(connection)));
        let doubt = |at| (!self.in_doubt).then_some((at, Due::Doubt(connection)));
        match self.connection_state {
            ConnectionState::Socket(_) => {
                [falls.filter(|_| held.iter().any(|held| held.connection == connection)), None, None]
            }
            ConnectionState::Http => [
                falls,
                doubt(self.last_proof + timings.http_timeout / 2),
                Some((self.last_proof + timings.http_timeout, Due::HttpTimesOut(connection))),
            ],
            ConnectionState::Backend => {
                [self.backend.as_ref().map(|backend| (backend.until, Due::NotRenewed(self.id))), None, None]
            }
            ConnectionState::Dropped { noticed_at, until, .. } => {
                [falls, doubt(noticed_at + timings.doubt_after), Some((until, Due::GraceEnds(self.id)))]
            }
        }
    }
}

impl Transition<'_> {
    /// Handles every deadline up to `now` in order, each dated at the time it was due.
    pub fn advance_to(&mut self, now: Time) {
        while let Some((at, due)) =
            self.record.next_due(self.context.timings, self.context.held).filter(|due| due.0 <= now)
        {
            self.at = self.at.max(at);
            self.raise(Effect::Live);
            self.handle_deadline(due);
            self.settle();
        }
        self.at = now;
    }

    fn handle_deadline(&mut self, due: Due) {
        let fall = |attention: &mut Attention| {
            attention.level = if attention.level == Level::Active { Level::Idle } else { Level::Unattended };
        };
        match due {
            Due::GraceEnds(session) => self.end_grace(session),
            Due::NotRenewed(session) => self.lapse(session),
            Due::OfferExpires(offer) => self.end_assignment(offer, AssignmentEndReason::Expired, self.at),
            Due::StatusExpires => self.expire_status(),
            Due::StatusResets => self.reset_status(),
            Due::Doubt(connection) => match self.record.on_connection(connection) {
                Some(&mut Session { connection_state: ConnectionState::Http, last_proof, .. }) => {
                    self.set_silence(connection, Some(last_proof));
                }
                _ => self.set_doubt(connection, true),
            },
            Due::HttpTimesOut(connection) => {
                if let Some(at) = self.record.on_connection(connection).map(|session| session.last_proof) {
                    self.drop_connection(connection, End { at, reason: EndReason::Timeout });
                }
            }
            Due::AttentionFalls(connection) => {
                self.record.on_connection(connection).into_iter().for_each(|session| fall(&mut session.attention));
            }
            Due::PastAttentionFalls => {
                self.record.period.iter_mut().flat_map(|period| &mut period.past_attention).for_each(fall);
            }
            Due::Overlong => self.record.period.iter_mut().for_each(|period| period.overlong = true),
        }
    }
}
