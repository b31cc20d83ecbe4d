//! Statuses, availability and rooms, at the default timings.

use super::*;
use crate::{directory::RoomId, time::Stamp};

#[test]
fn an_idle_desk_does_not_vouch_for_a_vanished_phone() {
    let mut ada = Rig::new("ada");
    let (_desk, phone) = (ada.connect(), ada.connect());
    ada.work_until(phone, at(9, 10));
    assert!(ada.record.is_available());
    ada.tell(Input::Doubt { connection: phone.connection, silent_since: Some(ada.now) });
    assert!(!ada.record.is_available());
    ada.vanish(phone);
    ada.wait(minutes(1));
    assert_eq!((ada.record.is_available(), ada.periods()), (false, vec![(at(9, 0), Time::NEVER)]));
}

#[test]
fn new_text_is_one_change_and_no_break_and_new_meta_is_none() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.join(tab, "ticket:7", 1).unwrap();
    ada.wait(minutes(1));
    ada.join(tab, "ticket:7", 2).unwrap();
    ada.join(tab, "ticket:7", 2).unwrap();
    let choice = Choice { text: Some("Back soon".into()), ..Choice::default() };
    ada.tell(Input::SetStatus { choice, lasts: None, by: None });
    assert_eq!(ada.events(""), ["SessionOnline", "UserOnline", "RoomJoined", "UserStatus"]);
    assert_eq!((ada.changes.len(), ada.timeline().spans.len()), (3, 1));
}

#[test]
fn a_status_survives_new_devices_until_a_long_absence() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.set_status("break", None);
    ada.connect();
    ada.tell(Input::Kick);
    ada.wait_until(at(16, 59));
    assert_eq!(&**ada.record.status(), "break");
    ada.wait_until(at(17, 0));
    assert!(ada.record.is_dormant());
}

#[test]
fn a_timed_status_runs_out_offline_or_during_a_restart() {
    for pass in [Rig::wait, Rig::restart_after] {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.set_status("busy", None);
        ada.set_status("meeting", Some(minutes(10)));
        ada.set_status("break", Some(minutes(30)));
        ada.bye(tab);
        pass(&mut ada, minutes(45));
        let presence = ada.record.presence(&ada.key.user, Sight::Full);
        assert_eq!((&*presence.status, presence.status_since), ("busy", Some(Stamp(at(9, 30)))));
    }
}

#[test]
fn a_timed_status_outlasts_a_long_absence_and_the_one_beneath_it_does_not() {
    for pass in [Rig::wait, Rig::restart_after] {
        let mut ada = Rig::new("ada");
        let tab = ada.connect();
        ada.set_status("busy", None);
        ada.set_status("break", Some(minutes(24 * 60)));
        ada.bye(tab);
        pass(&mut ada, minutes(23 * 60));
        ada.connect();
        let presence = ada.record.presence(&ada.key.user, Sight::Full);
        assert_eq!((&*presence.status, presence.status_since), ("break", Some(Stamp(at(9, 0)))));
        ada.wait_until(at(24 + 9, 0));
        assert_eq!(&**ada.record.status(), "available");
    }
}

#[test]
fn a_long_call_is_active_and_its_end_is_input() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.set_status("on_call", None);
    ada.wait_until(at(11, 0));
    ada.set_status("available", None);
    assert!(ada.record.is_available());
    ada.wait_until(at(11, 6));
    assert_eq!(ada.totals(), [minutes(125), minutes(1), Duration::ZERO]);
}

#[test]
fn leaving_one_holding_status_for_another_is_input_too() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.set_status("meeting", None);
    ada.wait_until(at(11, 0));
    ada.set_status("on_call", None);
    assert_eq!(ada.record.last_input_of(tab.session), Some(at(11, 0)));
}

#[test]
fn an_invisible_user_seems_to_have_left_then() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.wait_until(at(9, 1));
    ada.set_status("invisible", None);
    let seen = ada.record.presence(&ada.key.user, Sight::Public);
    assert_eq!((seen.state, &*seen.status, seen.last_seen), (State::Offline, "available", Some(Stamp(at(9, 1)))));
    ada.wait_until(at(10, 0));
    ada.bye(tab);
    ada.connect();
    assert_eq!(ada.record.presence(&ada.key.user, Sight::Public), seen);
}

#[test]
fn a_user_is_in_a_room_while_any_session_is() {
    let (mut ada, room) = (Rig::new("ada"), RoomId::stored("ticket:7"));
    let meta = |Rig { key, record, metas, .. }: &Rig| {
        serde_json::to_string(
            &record.presence_in(&key.user, Sight::Full, &room, metas.in_room(&room), record.changed_at).meta,
        )
        .unwrap()
    };
    let (first, second) = (ada.connect(), ada.connect());
    ada.join(first, &room, 1).unwrap();
    ada.join(second, &room, 2).unwrap();
    assert_eq!(meta(&ada), "2");
    ada.tell(Input::Leave { connection: second.connection, room: room.clone() });
    ada.close(first);
    let first = ada.resume(first);
    assert_eq!((meta(&ada), ada.events("Room")), ("1".into(), vec!["RoomJoined".to_owned()]));
    ada.tell(Input::Refresh {
        connection: first.connection,
        claims: Box::default(),
        role: TokenRole::default(),
        grants: Grants::default(),
    });
    assert_eq!(ada.events("Room"), ["RoomJoined", "RoomLeft"]);
    assert!(ada.metas.is_empty());
}

#[test]
fn rooms_are_limited_for_a_session_and_for_a_user() {
    let mut ada = Rig::new("ada");
    for _ in 0..4 {
        let tab = ada.connect();
        (0..64).for_each(|room| ada.join(tab, &room.to_string(), 0).unwrap());
        assert_eq!((ada.join(tab, "more", 0), ada.join(tab, "0", 1)), (Err(Refusal::TooManyRooms), Ok(())));
    }
    let tab = ada.connect();
    assert_eq!(ada.join(tab, "0", 0), Err(Refusal::TooManyRooms));
}
