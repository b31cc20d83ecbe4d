//! What happens to open sessions when the server restarts, at the default timings.

use super::*;

impl Rig {
    /// The node's last sign of life was just now. Only what history had survives.
    pub(super) fn restart_after(&mut self, outage: Duration) {
        let filed = &self.changes.iter().rfind(|change| change.durable).unwrap().record;
        self.record = serde_json::from_str(&serde_json::to_string(filed).unwrap()).unwrap();
        self.held.clear();
        let lost =
            NodesLost { signs_of_life: [(NODE, self.now)].into(), watched_until: self.now, ..NodesLost::default() };
        self.now = self.now + outage;
        self.tell(Input::Restart(Arc::new(Outage { lost, back_at: self.now })));
    }

    pub(super) fn end(&self) -> Option<End> {
        self.timeline().periods.pop_last()?.1.row.end
    }
}

fn working_until_ten() -> (Rig, Attached) {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.work_until(tab, at(10, 0));
    (ada, tab)
}

#[test]
fn one_who_returns_keeps_one_active_period() {
    let (mut ada, tab) = working_until_ten();
    ada.restart_after(seconds(5));
    assert_eq!((ada.state(), ada.record.is_available()), (State::Active, false));
    ada.wait(seconds(14));
    assert_eq!(ada.resume(tab).session, tab.session);
    assert_eq!((ada.events("User"), ada.record.is_available()), (vec!["UserOnline".to_owned()], true));
}

#[test]
fn one_who_does_not_ends_at_the_last_sign_of_life() {
    let (mut ada, _) = working_until_ten();
    ada.restart_after(minutes(2));
    assert!(ada.record.is_online());
    ada.wait(seconds(15));
    assert_eq!(ada.end(), Some(End { at: at(10, 0), reason: EndReason::ServerLost }));
}

#[test]
fn a_long_outage_gives_no_grace() {
    let (mut ada, tab) = working_until_ten();
    ada.restart_after(seconds(121));
    assert_ne!(ada.resume(tab).session, tab.session);
    assert_eq!(ada.periods(), [(at(9, 0), at(10, 0)), (ada.now, Time::NEVER)]);
}

#[test]
fn a_session_that_had_dropped_keeps_its_own_end() {
    for outage in [seconds(5), minutes(60)] {
        let (mut ada, tab) = working_until_ten();
        ada.close(tab);
        ada.wait(seconds(3));
        ada.restart_after(outage);
        ada.wait(seconds(15));
        assert_eq!(ada.end(), Some(End { at: at(10, 0), reason: EndReason::Closed }));
    }
}

#[test]
fn an_http_session_gets_its_timeout_besides() {
    let mut ada = Rig::new("ada");
    let tab = ada.attach(Transport::Http, |_| {}).unwrap();
    ada.restart_after(seconds(5));
    ada.wait(seconds(150 + 14));
    assert_eq!(ada.beat(tab, None), Ok(tab));
    assert_eq!(ada.periods(), [(at(9, 0), Time::NEVER)]);
}
