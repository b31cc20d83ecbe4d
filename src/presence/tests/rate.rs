//! The limit on a user's stored changes.

use super::*;
use crate::directory::Profile;
use crate::directory::{Fact, UserId};

const TOO_MANY: Refusal = Refusal::TooManyChanges { room: None };

/// How many attempts succeed before one is refused.
fn allowed<T>(mut attempt: impl FnMut(u64) -> Result<T, Refusal>) -> u64 {
    let refused = (0..5000).find_map(|count| Some((count, attempt(count).err()?)));
    let (count, refusal) = refused.expect("there is a limit");
    assert!(matches!(refusal, Refusal::TooManyChanges { .. }), "{refusal}");
    count
}

fn flood_statuses(rig: &mut Rig, by: Option<&str>) -> u64 {
    allowed(|_| {
        let choice = choice(if &**rig.record.status() == "busy" { "break" } else { "busy" });
        rig.apply(Input::SetStatus { choice, lasts: None, by: by.map(UserId::stored) })
    })
}

#[test]
fn statuses_get_a_burst_and_then_the_rate() {
    let mut ada = Rig::new("ada");
    ada.connect();
    assert_eq!(flood_statuses(&mut ada, Some("ada")), 999);
    assert_eq!(ada.events("UserStatus").len(), 999);
    ada.wait(minutes(1));
    assert_eq!(flood_statuses(&mut ada, Some("ada")), 120);
    // Repeating the current status stores nothing.
    ada.tell(Input::SetStatus { choice: choice(ada.record.status()), lasts: None, by: Some(UserId::stored("ada")) });
}

#[test]
fn a_flood_of_statuses_blocks_no_supervisor_no_tab_and_no_leave() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.join(tab, "ticket", 0).unwrap();
    ada.wait(minutes(1));
    flood_statuses(&mut ada, Some("ada"));
    assert_eq!(flood_statuses(&mut ada, Some("boss")), 1000);
    ada.set_status("meeting", None);
    ada.join(tab, "ticket", 1).unwrap();
    ada.tell(Input::Leave { connection: tab.connection, room: "ticket".parse().unwrap() });
    assert!(ada.join(tab, "ticket", 0).is_err());

    let churned = allowed(|_| ada.attach(Transport::Websocket, |_| {}).map(|other| ada.bye(other)));
    assert_eq!(churned, 256);
    ada.close(tab);
    let tab = ada.resume(tab);
    assert_eq!(allowed(|_| ada.attach(Transport::Http, |attach| attach.session = Some(tab.session))), 255);
    let connection = ada.record.sessions()[0].connection;
    ada.bye(Attached { connection, ..tab });
    assert_eq!(ada.periods(), [(at(9, 0), at(9, 1))]);
}

#[test]
fn a_heartbeat_whose_room_is_refused_still_proves_life_and_leaves_rooms() {
    let mut ada = Rig::new("ada");
    let tab = ada.attach(Transport::Http, |_| {}).unwrap();
    let beat_in = |ada: &mut Rig, room: u64| {
        ada.attach(Transport::Http, |attach| {
            (attach.session, attach.continues) = (Some(tab.session), Some(tab.connection));
            attach.rooms = Some([(room.to_string().parse().unwrap(), None)].into());
        })
    };
    assert_eq!(allowed(|room| beat_in(&mut ada, room)), 999);
    ada.wait(Duration::from_millis(100));
    assert_eq!(beat_in(&mut ada, 7), Err(Refusal::TooManyChanges { room: "7".parse().ok() }));
    assert_eq!((ada.record.rooms().count(), ada.record.sessions()[0].last_proof), (0, ada.now));
}

#[test]
fn two_tokens_cannot_move_a_user_back_and_forth_for_ever() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    let mut refresh = |count: u64| {
        let department = Some(Fact { value: (count % 2).to_string().parse().unwrap(), issued: Some(1) });
        let claims = Box::new(Profile { department, ..Profile::default() });
        let (role, grants) = (TokenRole::default(), Grants::everything());
        ada.apply(Input::Refresh { connection: tab.connection, claims, role, grants })
    };
    assert_eq!(allowed(&mut refresh), 1255);
    assert_eq!(refresh(1254), Ok(None));
}

#[test]
fn input_dated_to_flap_is_limited_and_real_input_is_not() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.wait(minutes(10));
    let stale = ada.timings.idle_after - Duration::from_millis(1);
    let flaps = allowed(|_| {
        ada.wait(Duration::from_millis(2));
        ada.apply(Input::Activity { connection: tab.connection, last_input: ada.now - stale })
    });
    assert_eq!((flaps, ada.state()), (1261, State::Idle));
    assert_eq!(ada.attach(Transport::Websocket, |_| {}), Err(TOO_MANY));
    ada.input(tab, seconds(5));
    assert_eq!(ada.state(), State::Active);
}

#[test]
fn a_debt_from_a_wrong_clock_is_forgiven() {
    let mut ada = Rig::new("ada");
    Arc::make_mut(&mut ada.record).rate_full_at = at(23, 0);
    assert_eq!(flood_statuses(&mut ada, Some("ada")), 1000);
}
