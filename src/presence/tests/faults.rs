//! What is credited after a freeze, an outage of the live store or a wrong clock, at the default timings.

use super::*;

impl Rig {
    fn freeze(&mut self, length: Duration) -> Time {
        let from = self.now;
        self.now = from + length;
        self.frozen = Some(Freeze { from, until: self.now });
        from
    }

    /// Nothing is applied while the store is away, and then its deadlines are handled first.
    fn lose_store(&mut self, length: Duration) {
        self.blind = Some((self.now, self.now + length + seconds(1)));
        self.now = self.now + length;
        self.tell(Input::Tick);
    }
}

fn lost_at(at: Time) -> Option<End> {
    Some(End { at, reason: EndReason::ServerLost })
}

#[test]
fn one_who_left_during_a_freeze_is_not_credited_it_even_if_they_come_back() {
    for reason in [EndReason::Closed, EndReason::Logout] {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.work_until(tab, at(10, 0));
        let from = ada.freeze(seconds(100));
        ada.drop_at(tab, from, reason);
        ada.wait(seconds(2));
        ada.connect();
        assert_eq!(ada.periods(), [(at(9, 0), from), (ada.now, Time::NEVER)]);
        assert_eq!(ada.timeline().periods.pop_first().unwrap().1.row.end, lost_at(from));
    }
}

#[test]
fn a_tab_that_gave_up_on_a_frozen_server_resumes_as_after_a_restart() {
    for (length, periods) in [(100, 1), (121, 2)] {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.work_until(tab, at(10, 0));
        let from = ada.freeze(seconds(length));
        ada.drop_at(tab, from, EndReason::Closed);
        ada.wait(seconds(2));
        ada.resume(tab);
        assert_eq!(ada.periods().len(), periods);
    }
}

#[test]
fn a_heartbeat_that_waited_through_a_freeze_proves_only_its_start() {
    for goes_on in [false, true] {
        let mut ada = Rig::new("ada");
        let tab = ada.attach(Transport::Http, |_| {}).unwrap();
        ada.wait(seconds(60));
        let from = ada.freeze(seconds(100));
        assert_eq!(ada.beat(tab, None), Ok(tab));
        ada.wait(seconds(60));
        if goes_on {
            assert_eq!(ada.beat(tab, None), Ok(tab));
        }
        ada.wait(seconds(120));
        assert_eq!(ada.end(), lost_at(from).filter(|_| !goes_on));
    }
}

#[test]
fn a_first_heartbeat_that_waited_through_a_freeze_does_not_prolong_the_period() {
    let mut ada = Rig::new("ada");
    ada.attach(Transport::Http, |_| {}).unwrap();
    ada.wait(seconds(60));
    let from = ada.freeze(seconds(100));
    ada.attach(Transport::Http, |_| {}).unwrap();
    ada.wait(minutes(10));
    assert_eq!(ada.end(), lost_at(from));
}

#[test]
fn a_hello_that_waited_for_the_store_is_dated_when_it_was_sent() {
    let mut ada = Rig::new("ada");
    let first = ada.connect();
    ada.work_until(first, at(10, 0));
    ada.set_status("busy", None);
    ada.now = at(10, 0) - seconds(4);
    let second = ada.connect();
    ada.bye(first);
    ada.bye(second);
    assert_eq!(ada.periods(), [(at(9, 0), at(10, 0) - seconds(4))]);
}

#[test]
fn a_period_that_a_lost_record_left_open_does_not_reach_to_its_users_return() {
    for beats_on in [false, true] {
        let mut ada = Rig::new("ada");
        let tab = ada.attach(Transport::Http, |_| {}).unwrap();
        ada.wait(minutes(1));
        (ada.record, ada.unchecked_since, ada.now) = (Arc::default(), Some(at(9, 1)), at(9, 3));
        if beats_on { ada.beat(tab, None) } else { ada.attach(Transport::Http, |_| {}) }.unwrap();
        assert_eq!(ada.periods(), [(at(9, 0), if beats_on { at(9, 3) } else { at(9, 1) }), (at(9, 3), Time::NEVER)]);
    }
}

#[test]
fn an_outage_of_the_store_bridges_no_absence() {
    for resumes in [false, true] {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.work_until(tab, at(10, 0));
        ada.close(tab);
        ada.wait(seconds(5));
        ada.lose_store(seconds(20));
        ada.wait(seconds(5));
        _ = if resumes { ada.resume(tab) } else { ada.connect() };
        assert_eq!(ada.periods(), [(at(9, 0), at(10, 0)), (ada.now, Time::NEVER)]);
    }
}

#[test]
fn a_resume_that_waited_for_the_store_counts_from_when_it_was_sent() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.close(tab);
    ada.lose_store(seconds(30));
    ada.now = at(9, 0) + seconds(10);
    assert_eq!(ada.resume(tab).session, tab.session);
    assert_eq!(ada.periods(), [(at(9, 0), Time::NEVER)]);
}

#[test]
fn a_silent_http_session_ends_at_its_last_heartbeat_after_a_crash() {
    let mut ada = Rig::new("ada");
    let tab = ada.attach(Transport::Http, |_| {}).unwrap();
    ada.wait(minutes(1));
    ada.beat(tab, None).unwrap();
    ada.wait(minutes(2));
    ada.restart_after(minutes(10));
    assert_eq!(ada.end(), lost_at(at(9, 1)));
}

#[test]
fn a_record_that_a_wrong_clock_left_in_the_future_comes_back() {
    let year = minutes(365 * 24 * 60);
    let mut ada = Rig::with("ada", at(9, 0) + year, default_timings());
    let tab = ada.connect();
    ada.work_until(tab, at(9, 10) + year);
    ada.set_status("break", Some(minutes(30)));
    let lost = NodesLost { signs_of_life: [(NODE, ada.now)].into(), ..NodesLost::default() };
    (ada.now, ada.held) = (at(9, 15), Vec::new());
    ada.tell(Input::Restart(Arc::new(Outage { lost, back_at: ada.now })));
    assert_eq!(ada.record.deadline(&ada.timings), Some(at(9, 45)));

    ada.connect();
    let mut timeline = Timeline::default();
    for change in &ada.changes {
        timeline.record(change, &[]);
        timeline.tile(change.record.changed_at);
    }
    let periods = Vec::from_iter(timeline.periods.values().map(|period| (period.row.started_at, period.row.end)));
    assert_eq!(periods, [(at(9, 0) + year, lost_at(at(9, 10) + year)), (at(9, 15), None)]);
}

#[test]
fn a_kick_keeps_out_a_session_from_a_wrong_clock() {
    let mut ada = Rig::with("ada", at(12, 0), default_timings());
    let id = SessionId(Uuid::from_u128(1)).dated(ada.now);
    let tab = ada.attach(Transport::Websocket, |attach| attach.new.session = id).unwrap();
    (ada.now, ada.held) = (at(9, 0), Vec::new());
    ada.tell(Input::Restart(Arc::new(Outage { lost: NodesLost::default(), back_at: ada.now })));
    ada.tell(Input::Kick);
    assert_eq!(ada.attach(Transport::Websocket, |attach| attach.session = Some(tab.session)), Err(Refusal::Kicked));
    ada.connect();
}

#[test]
fn a_silent_socket_ends_at_its_last_pong_after_a_crash_unless_it_answered_again() {
    for answers in [false, true] {
        let mut ada = Rig::new("ada");
        let Attached { connection, .. } = ada.connect();
        ada.wait_until(at(9, 1) + seconds(20));
        ada.tell(Input::Doubt { connection, silent_since: Some(at(9, 1)) });
        if answers {
            ada.tell(Input::Doubt { connection, silent_since: None });
        }
        ada.wait_until(at(9, 2));
        ada.restart_after(minutes(10));
        assert_eq!(ada.end(), lost_at(at(9, if answers { 2 } else { 1 })));
    }
}
