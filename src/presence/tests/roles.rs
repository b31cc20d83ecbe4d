//! What follows from the roles of a user's tokens.

use super::*;
use crate::directory::{Fact, Role};

fn connect_as(rig: &mut Rig, role: Role, issued: i64) -> Attached {
    rig.attach(Transport::Websocket, |attach| attach.role = TokenRole { role, issued }).unwrap()
}

fn refresh_as(rig: &mut Rig, Attached { connection, .. }: Attached, role: Role, issued: i64) {
    let role = TokenRole { role, issued };
    rig.tell(Input::Refresh { connection, claims: Box::default(), role, grants: Grants::default() });
}

#[test]
fn only_a_session_that_is_not_a_guests_makes_its_user_available() {
    let mut ada = Rig::new("ada");
    let guest = connect_as(&mut ada, Role::Guest, 1);
    assert!(!ada.record.is_available());
    connect_as(&mut ada, Role::Member, 1);
    assert!(ada.record.is_available());
    ada.work_until(guest, at(9, 10));
    assert_eq!((ada.state(), ada.record.is_available()), (State::Active, false));
    refresh_as(&mut ada, guest, Role::Member, 2);
    assert!(ada.record.is_available());
    let as_guest = TokenRole { role: Role::Guest, issued: 3 };
    ada.attach(Transport::Http, |attach| (attach.session, attach.role) = (Some(guest.session), as_guest)).unwrap();
    assert!(!ada.record.is_available());
}

#[test]
fn an_admin_stays_one_until_a_newer_token_says_otherwise() {
    let mut boss = Rig::new("boss");
    let console = connect_as(&mut boss, Role::Admin, 2);
    let app = connect_as(&mut boss, Role::Member, 3);
    assert!(boss.record.is_admin());
    boss.bye(console);
    refresh_as(&mut boss, app, Role::Member, 1);
    assert!(boss.record.is_admin());
    refresh_as(&mut boss, app, Role::Member, 3);
    assert!(!boss.record.is_admin());
}

#[test]
fn a_stored_claim_from_the_future_gives_way() {
    let mut ada = Rig::new("ada");
    for (name, issued) in [("Old", at(9, 0).0 * 1000), ("New", at(8, 0).0)] {
        let fact = Fact { value: name.into(), issued: Some(issued) };
        ada.attach(Transport::Http, |attach| attach.claims.name = Some(fact)).unwrap();
        assert_eq!(ada.record.profile.name(), Some(&name.into()));
    }
}
