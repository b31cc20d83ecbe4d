//! Random days, played on the rules and on the naive count side by side.

use jiff::tz::TimeZone;
use proptest::{option, prelude::*, sample::Index, test_runner::RngSeed};

use super::{
    naive::{self, Dropped, Naive, Second},
    *,
};
use crate::directory::Space;

/// A minute before midnight, so that most plays cross it.
const START: u64 = 86_340;

#[derive(Clone, Debug)]
enum Move {
    Wait(u64),
    Connect {
        http: bool,
        resumes: Option<Index>,
        idle: Option<u64>,
    },
    /// Input on a socket, or a heartbeat.
    Signal(Index, Option<u64>),
    /// A close or a beacon; for a socket, with a silence, a timeout.
    Drop(Index, Option<u64>),
    Logout(Index),
    Status(&'static str, Option<u64>),
    Kick,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let (which, ago) = (any::<Index>, || option::of(0..20u64));
    let status = prop::sample::select(&["available", "break", "on_call"][..]);
    let one = prop_oneof![
        10 => (1..5u64).prop_map(Move::Wait),
        1 => (5..45u64).prop_map(Move::Wait),
        4 => (any::<bool>(), option::of(which()), ago()).prop_map(|(http, resumes, idle)| Move::Connect { http, resumes, idle }),
        6 => (which(), ago()).prop_map(|(which, ago)| Move::Signal(which, ago)),
        5 => (which(), ago()).prop_map(|(which, ago)| Move::Drop(which, ago)),
        2 => which().prop_map(Move::Logout),
        2 => (status, option::of(1..40u64)).prop_map(|(status, lasts)| Move::Status(status, lasts)),
        1 => Just(Move::Kick),
    ];
    prop::collection::vec(one, 1..80)
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7655), failure_persistence: None, ..ProptestConfig::default() }
}

/// What one user's random day puts in the queue.
pub fn history() -> impl Strategy<Value = Vec<Change>> {
    moves().prop_map(|moves| Play::of(&moves, true).rig.changes.into_iter().filter(|change| change.durable).collect())
}

fn time(second: u64) -> Time {
    MIDNIGHT + seconds(second)
}

#[derive(Clone, Copy)]
struct Connection {
    number: usize,
    ids: Attached,
    session: usize,
    http: bool,
}

struct Play {
    rig: Rig,
    naive: Naive,
    connections: Vec<Connection>,
    /// Otherwise no timer fires until the next input.
    punctual: bool,
}

impl Play {
    fn of(moves: &[Move], punctual: bool) -> Self {
        let timings = Timings {
            doubt_after: seconds(naive::DOUBT_AFTER),
            http_timeout: seconds(naive::HTTP_TIMEOUT),
            grace: seconds(naive::GRACE),
            idle_after: seconds(naive::IDLE_AFTER),
            unattended_after: seconds(naive::UNATTENDED_AFTER),
            overlong_after: seconds(naive::OVERLONG_AFTER),
            status_reset_after: seconds(naive::STATUS_RESET_AFTER),
            restart_window: Duration::ZERO,
            recent_window: Duration::ZERO,
            sessions_per_user: 100,
            change_rate: ChangeRate { per_minute: 120, burst: 1000 },
        };
        let mut naive = Naive::default();
        naive.now = START;
        let mut play = Self { rig: Rig::with("ada", time(START), timings), naive, connections: Vec::new(), punctual };
        for next in moves.iter().chain([&Move::Kick]) {
            play.make(next);
            play.naive.take_stock();
            let (record, naive) = (&play.rig.record, &play.naive);
            if punctual {
                assert_eq!((record.is_online(), &**record.status()), (naive.online(), naive.status()));
                assert_eq!(record.is_available(), naive.available());
            }
        }
        play
    }

    /// One of the last few, whether or not it has been replaced since.
    fn pick(&self, which: &Index) -> Option<Connection> {
        let latest = &self.connections[self.connections.len().saturating_sub(3)..];
        (!latest.is_empty()).then(|| *which.get(latest))
    }

    /// The count's session, if it is unended and still on this connection.
    fn on(&mut self, connection: Connection) -> Option<&mut naive::Session> {
        let session = &mut self.naive.sessions[connection.session];
        (session.end.is_none() && session.connection == connection.number).then_some(session)
    }

    fn make(&mut self, next: &Move) -> Option<()> {
        let now = self.naive.now;
        match next {
            Move::Wait(count) => {
                (0..*count).for_each(|_| self.naive.pass_a_second());
                if self.punctual { self.rig.wait(seconds(*count)) } else { self.rig.now = time(now + count) }
            }
            Move::Connect { http, resumes, idle } => {
                self.connect(*http, resumes.and_then(|old| self.pick(&old)), *idle)
            }
            Move::Signal(which, ago) => match self.pick(which)? {
                connection if connection.http => self.beat(connection, *ago),
                socket => {
                    let session = self.on(socket).filter(|session| session.drop.is_none())?;
                    session.input = session.input.max(now - ago.unwrap_or(0));
                    self.rig.input(socket.ids, seconds(ago.unwrap_or(0)));
                }
            },
            Move::Drop(which, silence) => {
                let connection = self.pick(which)?;
                let (silence, http) = (silence.filter(|_| !connection.http), connection.http);
                if let Some(session) = self.on(connection) {
                    // A socket reports its end once, and a second beacon says nothing new.
                    if session.drop.is_some_and(|drop| !http || !drop.timed_out) {
                        return http.then(|| self.rig.close(connection.ids));
                    }
                    let end = session.proof.max(now - silence.unwrap_or(0));
                    session.drop = Some(Dropped { end, noticed: now, timed_out: silence.is_some() });
                }
                let reason = if silence.is_some() { EndReason::Timeout } else { EndReason::Closed };
                self.rig.drop_at(connection.ids, time(now - silence.unwrap_or(0)), reason);
            }
            Move::Logout(which) => {
                let connection = self.pick(which)?;
                if let Some(session) = self.on(connection) {
                    let end = session.drop.filter(|drop| !drop.timed_out).map_or(now, |drop| drop.end);
                    (session.end, session.ended_on_purpose) = (Some(end), true);
                }
                self.rig.bye(connection.ids);
            }
            Move::Status(status, lasts) if self.naive.online() => {
                self.naive.set_status(status, *lasts);
                self.rig.set_status(status, lasts.map(seconds));
            }
            Move::Status(..) => {}
            Move::Kick => {
                for session in self.naive.sessions.iter_mut().filter(|session| session.end.is_none()) {
                    let silent = session.http && now >= session.proof + naive::HTTP_TIMEOUT / 2;
                    let end = session.drop.map_or(if silent { session.proof } else { now }, |drop| drop.end);
                    (session.end, session.ended_on_purpose) = (Some(end), true);
                }
                self.naive.sessions_before_kick = self.naive.sessions.len();
                self.rig.tell(Input::Kick);
            }
        }
        Some(())
    }

    fn connect(&mut self, http: bool, old: Option<Connection>, idle: Option<u64>) {
        let transport = if http { Transport::Http } else { Transport::Websocket };
        let answer = self.rig.attach(transport, |attach| {
            (attach.session, attach.idle) = (old.map(|old| old.ids.session), idle.map(seconds));
        });
        let predates_kick = old.is_some_and(|old| old.session < self.naive.sessions_before_kick);
        let ids = match answer {
            Ok(ids) => ids,
            Err(refusal) => return assert_eq!((refusal, predates_kick), (Refusal::Kicked, true)),
        };
        assert!(!predates_kick);
        let number = self.connections.len();
        let session = match old.filter(|old| self.naive.sessions[old.session].end.is_none()) {
            Some(old) => self.resume(old.session, number, http, idle),
            None => self.naive.start(number, http, idle),
        };
        self.connections.push(Connection { number, ids, session, http });
    }

    fn resume(&mut self, index: usize, connection: usize, http: bool, idle: Option<u64>) -> usize {
        let (now, session) = (self.naive.now, &mut self.naive.sessions[index]);
        let input = session.input.max(idle.map_or(0, |idle| now - idle));
        *session = naive::Session { connection, http, proof: now, input, drop: None, ..*session };
        index
    }

    fn beat(&mut self, connection: Connection, idle: Option<u64>) {
        let (answer, session) =
            (self.rig.beat(connection.ids, idle.map(seconds)), self.naive.sessions[connection.session]);
        if self.on(connection).is_some_and(|session| session.drop.is_none_or(|drop| drop.timed_out)) {
            assert_eq!(answer, Ok(connection.ids));
            self.resume(connection.session, connection.number, true, idle);
        } else if session.end.is_none()
            || session.ended_on_purpose
            || connection.session < self.naive.sessions_before_kick
        {
            assert!(answer.is_err());
        } else {
            let number = self.connections.len();
            let session = self.naive.start(number, true, idle);
            self.connections.push(Connection { number, ids: answer.unwrap(), session, http: true });
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_ledger_agrees_with_a_naive_count_of_every_second(moves in moves(), punctual: bool) {
        let Play { rig, naive, .. } = Play::of(&moves, punctual);
        let mut timeline = rig.timeline();
        prop_assert_eq!(rig.periods(), Vec::from_iter(naive.periods.iter().map(|(start, end)| (time(*start), time(*end)))));
        prop_assert_eq!(
            Vec::from_iter(timeline.sessions.values().map(|held| (held.row.started_at, held.row.end.map(|end| end.at)))),
            Vec::from_iter(naive.sessions.iter().map(|session| (time(session.start), session.end.map(time))))
        );

        let mut counted = Totals::default();
        for (second, Second { active, excluded, status }) in naive.seconds {
            let kind = &timeline.spans.range(..=time(second)).next_back().unwrap().1.kind;
            let credited = (kind.state == State::Active, kind.excluded.is_some(), &*kind.status);
            prop_assert_eq!(credited, (active, excluded, status), "in second {}", second - START);
            let Totals { active_ms, idle_ms, excluded_ms, .. } = &mut counted;
            *if excluded { excluded_ms } else if active { active_ms } else { idle_ms } += 1000;
        }
        let mut reported = Totals::default();
        timeline.sum_days(&Space::new(Default::default(), TimeZone::UTC));
        timeline.days.values().for_each(|day| reported += day.totals);
        prop_assert_eq!(reported, counted);
    }
}
