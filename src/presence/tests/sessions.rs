//! Tabs, drops, grace, idleness and excluded time, at the default timings.

use super::*;

const NONE: Duration = Duration::ZERO;

#[test]
fn two_tabs_are_one_period() {
    let mut ada = Rig::new("ada");
    let (first, second) = (ada.connect(), ada.connect());
    ada.wait_until(at(9, 1));
    ada.close(first);
    ada.wait_until(at(9, 2));
    ada.close(second);
    ada.wait_until(at(10, 0));
    assert_eq!(
        ada.events(""),
        ["SessionOnline", "UserOnline", "SessionOnline", "SessionOffline", "SessionOffline", "UserOffline"]
    );
    assert_eq!(ada.periods(), [(at(9, 0), at(9, 2))]);
}

#[test]
fn overlapping_sessions_count_once() {
    let mut ada = Rig::new("ada");
    let first = ada.connect();
    ada.work_until(first, at(11, 0));
    let second = ada.connect();
    ada.work_until(second, at(12, 0));
    ada.close(first);
    ada.work_until(second, at(13, 30));
    let third = ada.connect();
    ada.work_until(third, at(14, 0));
    ada.close(second);
    ada.work_until(third, at(15, 30));
    ada.close(third);
    ada.wait_until(at(16, 0));
    assert_eq!(ada.totals(), [minutes(390), NONE, NONE]);
}

#[test]
fn reloads_are_no_user_event_and_leave_no_deadline() {
    let mut ada = Rig::new("ada");
    for _ in 0..10 {
        let tab = ada.connect();
        ada.wait(Duration::from_millis(100));
        ada.close(tab);
        ada.wait(Duration::from_millis(100));
    }
    assert_eq!(ada.events("User"), ["UserOnline"]);
    ada.wait(seconds(15));
    assert_eq!(ada.events("User"), ["UserOnline", "UserOffline"]);
    assert_eq!(ada.record.deadline(&ada.timings), None);
}

#[test]
fn a_vanished_phone_ends_at_its_last_pong() {
    let mut ada = Rig::new("ada");
    let phone = ada.connect();
    ada.wait_until(at(9, 1));
    ada.vanish(phone);
    ada.wait(Duration::from_millis(14_999));
    assert_eq!(ada.state(), State::Active);
    ada.wait(Duration::from_millis(1));
    assert_eq!((ada.state(), ada.periods()), (State::Offline, vec![(at(9, 0), at(9, 1))]));
}

#[test]
fn idleness_after_the_last_pong_is_announced_but_not_credited() {
    let mut ada = Rig::new("ada");
    let phone = ada.connect();
    ada.wait(seconds(270));
    ada.vanish(phone);
    ada.wait_until(at(10, 0));
    assert_eq!(ada.events("User"), ["UserOnline", "UserIdle", "UserOffline"]);
    assert_eq!((ada.timeline().spans.len(), ada.totals()), (1, [seconds(270), NONE, NONE]));
}

#[test]
fn the_late_timeout_of_a_replaced_socket_does_nothing() {
    let mut ada = Rig::new("ada");
    let old = ada.connect();
    ada.wait(seconds(30));
    let new = ada.resume(old);
    assert_eq!(
        (new.session, ada.record.fate(old.session, old.connection)),
        (old.session, SessionFate::ResumedElsewhere)
    );
    let changes = ada.changes.len();
    ada.vanish(old);
    ada.wait(minutes(1));
    assert_eq!((ada.changes.len(), ada.record.is_available()), (changes, true));
}

#[test]
fn input_on_one_device_keeps_the_user_active() {
    let mut ada = Rig::new("ada");
    let (_untouched, desk) = (ada.connect(), ada.connect());
    ada.work_until(desk, at(12, 0));
    assert_eq!(ada.events("User"), ["UserOnline"]);
    assert_eq!(ada.changes.iter().filter(|change| change.durable).count(), 2);
}

#[test]
fn a_sleeping_laptop_earns_nothing() {
    let mut ada = Rig::with("ada", at(2, 0), default_timings());
    let laptop = ada.connect();
    ada.work_until(laptop, at(2, 9));
    ada.vanish(laptop);
    ada.wait_until(at(9, 2));
    assert_ne!(ada.resume(laptop).session, laptop.session);
    assert_eq!(ada.periods(), [(at(2, 0), at(2, 9)), (at(9, 2), Time::NEVER)]);
}

#[test]
fn a_frozen_tab_turns_idle_and_then_earns_nothing() {
    let mut ada = Rig::with("ada", at(22, 0), default_timings());
    ada.connect();
    ada.wait_until(at(30, 0));
    assert_eq!((ada.state(), ada.totals()), (State::Idle, [minutes(5), minutes(55), minutes(420)]));
}

#[test]
fn a_recycled_socket_is_no_input() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.wait_until(at(9, 10));
    ada.close(tab);
    ada.wait(seconds(1));
    ada.resume(tab);
    assert_eq!(ada.events("User"), ["UserOnline", "UserIdle"]);
}

#[test]
fn late_word_of_input_rewrites_no_span() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.wait_until(at(9, 7));
    ada.input(tab, minutes(3));
    ada.input(tab, minutes(60));
    ada.wait_until(at(9, 10));
    assert_eq!(ada.totals(), [minutes(5 + 2), minutes(2 + 1), NONE]);
}

#[test]
fn time_is_overlong_until_there_is_a_break() {
    let mut ada = Rig::with("ada", at(0, 0), default_timings());
    let tab = ada.connect();
    ada.work_until(tab, at(17, 0));
    assert_eq!(ada.totals(), [minutes(16 * 60), NONE, minutes(60)]);
    ada.wait_until(at(18, 30));
    ada.input(tab, NONE);
    ada.work_until(tab, at(19, 30));
    assert_eq!(ada.totals(), [minutes(17 * 60), NONE, minutes(150)]);
}

#[test]
fn a_period_of_no_length_keeps_its_row() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.bye(tab);
    assert_eq!((ada.periods(), ada.timeline().spans.len()), (vec![(at(9, 0), at(9, 0))], 0));
}

#[test]
fn a_clock_that_steps_back_makes_no_overlap() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.wait_until(at(9, 1));
    ada.bye(tab);
    ada.now = at(8, 0);
    ada.connect();
    assert_eq!(ada.periods(), [(at(9, 0), at(9, 1)), (at(9, 1), Time::NEVER)]);
}

#[test]
fn a_hidden_tab_that_beats_once_a_minute_changes_nothing() {
    let mut ada = Rig::new("ada");
    let tab = ada.attach(Transport::Http, |_| {}).unwrap();
    for _ in 0..30 {
        ada.wait(minutes(1));
        assert_eq!(ada.beat(tab, Some(NONE)), Ok(tab));
    }
    assert_eq!(ada.changes.len(), 1);
    ada.wait(seconds(75));
    assert_eq!((ada.state(), ada.record.is_available()), (State::Active, false));
    ada.wait(seconds(75 + 15));
    assert_eq!(ada.periods(), [(at(9, 0), at(9, 30))]);
}

#[test]
fn sessions_in_grace_make_room_and_others_do_not() {
    let mut ada = Rig::new("ada");
    let tabs: Vec<_> = (0..64).map(|_| ada.connect()).collect();
    assert_eq!(ada.attach(Transport::Websocket, |_| {}), Err(Refusal::TooManySessions(64)));
    ada.close(tabs[7]);
    ada.connect();
    assert_eq!(ada.record.fate(tabs[7].session, tabs[7].connection), SessionFate::Forgotten);
}
