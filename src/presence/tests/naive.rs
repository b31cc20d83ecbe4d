//! The rules once more, written from their description and sharing no code with them: a count that visits every
//! second, remembers everything, and rubs out what a backdated end takes away.

use std::collections::BTreeMap;

/// In seconds, and short enough for random steps to meet each of them.
pub const DOUBT_AFTER: u64 = 2;
pub const GRACE: u64 = 4;
pub const IDLE_AFTER: u64 = 7;
pub const HTTP_TIMEOUT: u64 = 10;
pub const UNATTENDED_AFTER: u64 = 15;
pub const STATUS_RESET_AFTER: u64 = 30;
pub const OVERLONG_AFTER: u64 = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Second {
    pub active: bool,
    pub excluded: bool,
    pub status: &'static str,
}

#[derive(Clone, Copy, Default)]
pub struct Session {
    pub start: u64,
    pub end: Option<u64>,
    /// Which of the test's connections it is on.
    pub connection: usize,
    pub http: bool,
    pub proof: u64,
    pub input: u64,
    pub drop: Option<Dropped>,
    /// No late heartbeat may replace it with a new one.
    pub ended_on_purpose: bool,
}

#[derive(Clone, Copy)]
pub struct Dropped {
    pub end: u64,
    pub noticed: u64,
    pub timed_out: bool,
}

#[derive(Default)]
pub struct Naive {
    pub now: u64,
    pub sessions: Vec<Session>,
    pub periods: Vec<(u64, u64)>,
    pub seconds: BTreeMap<u64, Second>,
    /// The first session of the open period, or of the next.
    first: usize,
    stretch_start: u64,
    unattended: bool,
    untimed: Option<&'static str>,
    timed: Option<(&'static str, u64)>,
    status_since: u64,
    pub sessions_before_kick: usize,
}

impl Naive {
    pub fn status(&self) -> &'static str {
        self.timed.map(|(status, _)| status).or(self.untimed).unwrap_or("available")
    }

    pub fn online(&self) -> bool {
        self.sessions.iter().any(|session| session.end.is_none())
    }

    pub fn available(&self) -> bool {
        let sure = |session: &Session| {
            session.drop.is_none_or(|drop| !drop.timed_out && self.now < drop.noticed + DOUBT_AFTER)
                && (!session.http
                    || session.drop.map_or(self.now, |drop| drop.noticed) < session.proof + HTTP_TIMEOUT / 2)
        };
        let mut unended = self.sessions.iter().filter(|session| session.end.is_none());
        self.status() == "available" && unended.any(|session| sure(session) && self.now < session.input + IDLE_AFTER)
    }

    fn quiet_for(&self) -> u64 {
        let latest = self.sessions[self.first..].iter().map(|session| session.input).max();
        latest.filter(|_| self.status() != "on_call").map_or(0, |latest| self.now - latest)
    }

    pub fn start(&mut self, connection: usize, http: bool, idle: Option<u64>) -> usize {
        if !self.online() {
            self.stretch_start = self.now;
        }
        let (start, input) = (self.now, self.now - idle.unwrap_or(0));
        self.sessions.push(Session { start, connection, http, proof: start, input, ..Session::default() });
        self.sessions.len() - 1
    }

    pub fn set_status(&mut self, status: &'static str, lasts: Option<u64>) {
        let before = self.status();
        self.timed = lasts.map(|lasts| (status, self.now + lasts));
        if lasts.is_none() {
            self.untimed = Some(status);
        }
        if status != before {
            self.status_since = self.now;
            for session in self.sessions.iter_mut().filter(|session| session.end.is_none() && before == "on_call") {
                session.input = self.now;
            }
        }
    }

    /// Call after anything has happened.
    pub fn take_stock(&mut self) {
        if !self.online() && self.first < self.sessions.len() {
            let end = self.sessions[self.first..].iter().filter_map(|session| session.end).max().unwrap();
            self.periods.push((self.sessions[self.first].start, end));
            self.seconds.retain(|second, _| *second < end);
            self.first = self.sessions.len();
        }
        if self.unattended {
            self.stretch_start = self.now;
        }
        self.unattended = self.quiet_for() >= UNATTENDED_AFTER;
    }

    pub fn pass_a_second(&mut self) {
        if self.online() {
            let excluded = self.unattended || self.now - self.stretch_start >= OVERLONG_AFTER;
            let second = Second { active: self.quiet_for() < IDLE_AFTER, excluded, status: self.status() };
            self.seconds.insert(self.now, second);
        }
        self.now += 1;
        for session in self.sessions.iter_mut().filter(|session| session.end.is_none()) {
            match session.drop {
                Some(drop) if self.now == drop.noticed + GRACE => {
                    (session.end, session.ended_on_purpose) = (Some(drop.end), session.http && !drop.timed_out);
                }
                None if session.http && self.now == session.proof + HTTP_TIMEOUT => {
                    session.drop = Some(Dropped { end: session.proof, noticed: self.now, timed_out: true });
                }
                _ => {}
            }
        }
        if self.timed.is_some_and(|(_, until)| until == self.now) {
            self.set_status(self.untimed.unwrap_or("available"), None);
        }
        self.take_stock();
        let left = self.periods.last().map_or(0, |(_, end)| *end).max(self.status_since);
        if !self.online() && self.now >= left + STATUS_RESET_AFTER {
            match self.timed {
                Some(_) => self.untimed = None,
                None => self.set_status("available", None),
            }
        }
    }
}
