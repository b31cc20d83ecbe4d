use super::*;

impl Rig {
    fn renew(&mut self, name: &str, status: Option<&str>, takes_work: bool) {
        self.ids += 1;
        let id = Uuid::from_u128(self.ids);
        let attach = attach(Attached { session: SessionId(id), connection: ConnectionId(id) }, Transport::Backend);
        let attach = Attach { takes_work: Some(takes_work), ..attach };
        self.tell(Input::Renew(
            Renewal { name: name.parse().unwrap(), ttl: minutes(10), status: status.map(choice), attach }.into(),
        ));
    }

    fn statuses(&self) -> (String, Option<String>) {
        let Presence { status, next_status, .. } = self.record.presence(&self.key.user, Sight::Full);
        (status.to_string(), next_status.map(|next| next.to_string()))
    }
}

#[test]
fn it_is_active_while_it_is_renewed_and_ends_at_the_last_renewal() {
    let mut ada = Rig::new("ada");
    ada.renew("phone", None, false);
    ada.wait_until(at(9, 8));
    assert_eq!((ada.state(), ada.record.is_available()), (State::Active, false));
    ada.renew("phone", None, true);
    ada.wait_until(at(9, 17));
    assert!(ada.record.is_available());
    ada.wait_until(at(9, 18));
    assert_eq!((ada.periods(), ada.totals()[0]), (vec![(at(9, 0), at(9, 8))], minutes(8)));
    assert_eq!(ada.events("Session"), ["SessionOnline", "SessionOffline"]);
}

#[test]
fn its_status_covers_the_users_own_until_it_ends() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.renew("phone", Some("on_call"), false);
    assert_eq!(ada.statuses(), ("on_call".into(), None));
    ada.set_status("busy", None);
    ada.set_status("break", Some(minutes(5)));
    ada.renew("video", Some("meeting"), false);
    ada.tell(Input::Release("video".parse().unwrap()));
    assert_eq!(ada.statuses(), ("on_call".into(), Some("break".into())));
    ada.wait(minutes(2));
    ada.tell(Input::Release("phone".parse().unwrap()));
    assert_eq!(ada.statuses(), ("break".into(), None));
    ada.wait(minutes(3));
    assert_eq!(ada.statuses(), ("busy".into(), None));
}

#[test]
fn it_outlasts_a_short_restart_in_which_it_could_not_be_renewed() {
    for (back_at, end) in [(at(9, 11), Time::NEVER), (at(9, 15), at(9, 0))] {
        let mut ada = Rig::new("ada");
        ada.renew("phone", Some("on_call"), false);
        ada.now = back_at;
        let lost = NodesLost { signs_of_life: [(NODE, at(9, 9))].into(), ..NodesLost::default() };
        ada.tell(Input::Restart(Outage { lost, back_at }.into()));
        assert_eq!(ada.periods(), [(at(9, 0), end)]);
    }
}

#[test]
fn one_that_lapses_beside_an_open_tab_earns_nothing_after_its_last_renewal() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.wait_until(at(9, 20));
    ada.renew("phone", Some("on_call"), false);
    ada.wait_until(at(9, 22));
    ada.renew("phone", Some("on_call"), false);
    ada.wait_until(at(9, 40));
    let spans =
        ada.timeline().spans.into_values().map(|span| (span.started_at, span.kind.state, span.kind.status.to_string()));
    let expected = [(20, State::Active, "on_call"), (22, State::Active, "available"), (27, State::Idle, "available")];
    assert_eq!(
        Vec::from_iter(spans.skip(2)),
        expected.map(|(minute, state, status)| (at(9, minute), state, status.into()))
    );
}

#[test]
fn it_does_not_show_an_invisible_user() {
    let mut ada = Rig::new("ada");
    ada.set_status("invisible", None);
    ada.renew("phone", Some("available"), true);
    assert_eq!((ada.record.state(Sight::Public), ada.record.is_available()), (State::Offline, false));
    ada.set_status("break", None);
    assert_eq!(ada.statuses().0, "available");
    ada.set_status("invisible", None);
    assert_eq!((ada.record.state(Sight::Public), ada.statuses().1), (State::Offline, None));
}
