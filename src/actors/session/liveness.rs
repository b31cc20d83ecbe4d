//! A socket's signs of life: when to ping, when to doubt, when to give up, and whether it talks too fast.

use std::time::Duration;

use crate::{
    clock::Clock,
    settings,
    time::{Freeze, Time},
};

/// Pings fall on this many instants of each heartbeat, so that one wake-up of a thread serves many sockets.
const PING_SLOTS: i64 = 16;

pub struct Liveness {
    pub last_proof: Time,
    /// When the silence that counts towards the timeout began.
    silent_since: Time,
    next_ping: Time,
    /// When the first ping since the last proof was sent.
    unanswered: Option<Time>,
    in_doubt: bool,
    /// All that the client sent before this time has been read.
    read_until: Time,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Due {
    Ping,
    Doubt,
    Timeout,
}

impl Liveness {
    pub fn new(now: Time, settings: &settings::Presence) -> Self {
        Self {
            last_proof: now,
            silent_since: now,
            next_ping: next_ping(now, settings.heartbeat),
            unanswered: None,
            in_doubt: false,
            read_until: now,
        }
    }

    /// The freeze that this socket's frames may have waited through, if there is one.
    fn unread_freeze(&self, clock: &Clock) -> Option<Freeze> {
        clock.last_freeze().filter(|freeze| self.read_until < freeze.until && freeze.may_have_delayed(clock.now()))
    }

    /// When the client that sent a frame just read is known to have been there.
    pub fn heard_at(&self, clock: &Clock) -> Time {
        self.unread_freeze(clock).map_or_else(|| clock.now(), |freeze| freeze.from.max(self.read_until))
    }

    /// After a freeze a ping is marked, so that its pong can be told from one that waited through the freeze.
    pub fn ping_payload(&self, clock: &Clock) -> Vec<u8> {
        self.unread_freeze(clock).map(|freeze| freeze.until.0.to_be_bytes().to_vec()).unwrap_or_default()
    }

    pub fn note_pong(&mut self, payload: &[u8], clock: &Clock) {
        if !payload.is_empty() && payload == self.ping_payload(clock) {
            self.read_until = clock.now();
        }
    }

    /// When the client was last heard from, if it is in doubt.
    pub fn doubted_since(&self) -> Option<Time> {
        self.in_doubt.then_some(self.last_proof)
    }

    /// Returns whether this ends a doubt, or is the first proof since a freeze.
    pub fn prove(&mut self, clock: &Clock) -> bool {
        let before = self.last_proof;
        (self.last_proof, self.silent_since, self.unanswered) = (self.heard_at(clock), clock.now(), None);
        let woke = clock.last_freeze().is_some_and(|freeze| before < freeze.until && freeze.until <= self.last_proof);
        std::mem::take(&mut self.in_doubt) || woke
    }

    fn next(&self, settings: &settings::Presence) -> (Time, Due) {
        let doubt = self.unanswered.filter(|_| !self.in_doubt).map_or(Time::NEVER, |sent| sent + settings.doubt_after);
        let timeout = (self.silent_since + settings.timeout, Due::Timeout);
        [(doubt, Due::Doubt), (self.next_ping, Due::Ping)]
            .into_iter()
            .fold(timeout, |first, other| if other.0 < first.0 { other } else { first })
    }

    pub fn deadline(&self, settings: &settings::Presence) -> Time {
        self.next(settings).0
    }

    /// The first thing that is due by `now`.
    pub fn poll(&mut self, now: Time, settings: &settings::Presence) -> Option<Due> {
        let (_, beat) = Some(self.next(settings)).filter(|(at, _)| *at <= now)?;
        match beat {
            Due::Ping => {
                // If this ping is late, the silence was this node's own, and is not held against the client.
                if self.unanswered.is_none() {
                    self.silent_since = self.silent_since.max(now - settings.heartbeat);
                }
                self.unanswered.get_or_insert(now);
                self.next_ping = next_ping(now, settings.heartbeat);
            }
            Due::Doubt => self.in_doubt = true,
            Due::Timeout => {}
        }
        Some(beat)
    }
}

fn next_ping(now: Time, heartbeat: Duration) -> Time {
    let latest = now + heartbeat;
    let slot_ms = ((latest.0 - now.0) / PING_SLOTS).max(1);
    Time(latest.0 - latest.0 % slot_ms)
}

/// A token bucket that holds one second's frames.
#[derive(Default)]
pub struct FrameRate {
    /// When the bucket will be full again, in microseconds.
    full_at_us: i64,
}

impl FrameRate {
    /// Returns false if the frame is one too many. A fragment costs a sixteenth of a message.
    pub fn admit(&mut self, now: Time, per_second: u32, fragment: bool) -> bool {
        let (now_us, cost_us) = (now.0 * 1000, 1_000_000 / i64::from(per_second));
        self.full_at_us = self.full_at_us.max(now_us) + if fragment { cost_us / 16 } else { cost_us };
        // One frame to spare, for the `hello` or a pong.
        self.full_at_us - now_us <= 1_000_000 + cost_us
    }
}
