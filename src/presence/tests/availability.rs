use super::*;
use crate::directory::Policy;

fn policy(json: &str) -> Arc<Policy> {
    serde_json::from_str(json).unwrap()
}

#[test]
fn a_quiet_agent_is_available_if_the_status_or_the_space_says_so() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.wait_until(at(9, 6));
    assert_eq!(ada.record.available_since(), None);
    ada.tell(Input::Policy(policy(r#"{"revision": 2, "presence": {"idle_takes_work": true}}"#)));
    ada.tell(Input::Policy(policy(r#"{"revision": 1}"#)));
    assert_eq!((ada.state(), ada.record.available_since()), (State::Idle, Some(at(9, 6))));
    ada.wait_until(at(10, 1));
    assert!(!ada.record.is_available());
    ada.tell(Input::SetStatus { choice: Choice { takes_work: true, ..choice("on_call") }, lasts: None, by: None });
    ada.wait_until(at(13, 0));
    assert_eq!(ada.record.available_since(), Some(at(10, 1)));
}

#[test]
fn a_session_that_takes_no_work_is_credited_and_makes_nobody_available() {
    let mut ada = Rig::new("ada");
    let editor = ada.attach(Transport::Websocket, |attach| attach.takes_work = Some(false)).unwrap();
    let editor = ada.resume(editor);
    ada.work_until(editor, at(9, 10));
    assert_eq!((ada.record.is_available(), ada.totals()[0]), (false, minutes(10)));
    ada.connect();
    assert!(ada.record.is_available());
    ada.work_until(editor, at(9, 20));
    assert!(!ada.record.is_available());
}

#[test]
fn a_spaces_timings_apply_from_when_they_are_set() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.wait_until(at(9, 3));
    ada.tell(Input::Policy(policy(r#"{"revision": 1, "presence": {"idle_after": "1m", "unattended_after": "10m"}}"#)));
    ada.wait_until(at(9, 30));
    assert_eq!(ada.totals(), [minutes(3), minutes(7), minutes(20)]);
}

#[test]
fn a_period_is_stored_whole_or_not_at_all() {
    let (mut ada, off) = (Rig::new("ada"), policy(r#"{"revision": 1, "history": false}"#));
    let tab = ada.connect();
    ada.tell(Input::Policy(off));
    ada.wait(minutes(1));
    ada.bye(tab);
    let client = Arc::new(Client { ip: Some([10, 0, 0, 1].into()), ..Client::new(Transport::Websocket) });
    let tab = ada.attach(Transport::Websocket, |attach| attach.client = client).unwrap();
    assert!(ada.record.agrees_with(None) && !serde_json::json!(ada.changes).to_string().contains("10.0.0.1"));
    ada.tell(Input::Policy(policy(r#"{"revision": 2}"#)));
    ada.wait(minutes(10));
    ada.bye(tab);
    assert_eq!((ada.periods(), ada.timeline().sessions.len()), (vec![(at(9, 0), at(9, 1))], 1));
}
