//! Who stays out after a kick, and who gets back in.

use super::*;

fn hello(rig: &mut Rig, old: Attached) -> Result<Attached, Refusal> {
    rig.attach(Transport::Websocket, |attach| attach.session = Some(old.session))
}

#[test]
fn a_session_that_had_ended_before_the_kick_stays_out_for_good() {
    let mut ada = Rig::new("ada");
    let (laptop, left) = (ada.connect(), ada.attach(Transport::Http, |_| {}).unwrap());
    ada.bye(left);
    ada.vanish(laptop);
    ada.wait_until(at(9, 30));
    ada.tell(Input::Kick);
    assert_eq!(ada.beat(left, None), Err(Refusal::Kicked));
    let deliberate = ada.connect();
    ada.wait_until(at(48, 0));
    ada.bye(deliberate);
    assert_eq!([hello(&mut ada, laptop), ada.beat(laptop, None)], [Err(Refusal::Kicked), Err(Refusal::Kicked)]);
    assert_eq!(ada.record.fate(laptop.session, laptop.connection), SessionFate::Kicked);
}

#[test]
fn sessions_fall_on_the_right_side_of_a_kick_whatever_clock_made_their_ids() {
    for clock in [at(8, 0), at(9, 0), at(10, 0)] {
        let mut ada = Rig::new("ada");
        let connect = |rig: &mut Rig| {
            rig.attach(Transport::Websocket, |attach| attach.new.session = attach.new.session.dated(clock)).unwrap()
        };
        let before = connect(&mut ada);
        ada.tell(Input::Kick);
        assert!(ada.record.predates_kick(before.session));
        let after = connect(&mut ada);
        assert_eq!(ada.resume(after).session, after.session);
        ada.tell(Input::Kick);
        assert!(ada.record.predates_kick(after.session));
    }
}

#[test]
fn kicking_an_unknown_or_erased_user_stores_nothing() {
    let mut ada = Rig::new("ada");
    ada.tell(Input::Kick);
    assert_eq!(ada.changes.len(), 0);
    let tab = ada.connect();
    ada.tell(Input::Kick);
    ada.tell(Input::Erase);
    let changes = ada.changes.len();
    ada.tell(Input::Kick);
    assert_eq!((hello(&mut ada, tab), ada.changes.len()), (Err(Refusal::Kicked), changes));
}
