//! A record that goes on from an old version, while history has the changes after it.

use super::*;

const NEXT: PeriodId = PeriodId(Uuid::from_u128(1000));

impl Rig {
    /// What `lost` does reaches history, and the record then forgets it.
    fn forget(&mut self, lost: impl FnOnce(&mut Self)) {
        let before = self.record.clone();
        lost(self);
        self.record = before;
        self.now = self.now + seconds(1);
    }

    /// Does what comparing does, and tells whether that changed anything.
    fn mend(&mut self) -> bool {
        let (timeline, changes) = (self.timeline(), self.changes.len());
        let ended = self.record.period_id().and_then(|period| Some((period, timeline.periods.get(&period)?.row.end?)));
        self.tell(match ended {
            Some((period, end)) => Input::Ended { period, end, next: NEXT },
            None => Input::Restate { version: self.record.version, open: open_in(&timeline).map(Box::new) },
        });
        assert!(self.record.agrees_with(open_in(&self.timeline()).as_ref()));
        self.changes.len() > changes
    }
}

/// Over HTTP, so that the old record's session does not end merely for want of a socket.
fn after_a_lost_logout() -> (Rig, Attached) {
    let mut ada = Rig::new("ada");
    let tab = ada.attach(Transport::Http, |_| {}).unwrap();
    ada.wait(minutes(1));
    ada.forget(|ada| ada.bye(tab));
    (ada, tab)
}

#[test]
fn a_return_after_a_lost_end_is_a_new_period() {
    for resumes in [false, true] {
        let (mut ada, old) = after_a_lost_logout();
        let (back_at, tab) = (ada.now, if resumes { ada.resume(old) } else { ada.connect() });
        ada.wait(seconds(4));
        assert_eq!((ada.mend(), ada.mend()), (true, false));
        assert_eq!(ada.record.fate(tab.session, tab.connection), SessionFate::Attached);
        assert_eq!(ada.events("User"), ["UserOnline", "UserOffline", "UserOnline"]);

        ada.wait_until(back_at + ada.timings.idle_after + minutes(3));
        ada.bye(tab);
        assert_eq!(ada.periods(), [(at(9, 0), at(9, 1)), (back_at, ada.now)]);
        let [active, idle, _] = ada.totals();
        assert_eq!(active + idle, minutes(4) + ada.timings.idle_after);
        assert!(idle >= minutes(3));
    }
}

#[test]
fn one_who_does_not_return_ends_as_history_says() {
    let (mut ada, _) = after_a_lost_logout();
    ada.set_status("busy", None);
    assert!(ada.mend());
    assert_eq!((ada.record.last_seen(), ada.periods()), (Some(at(9, 1)), vec![(at(9, 0), at(9, 1))]));
}

#[test]
fn a_return_that_is_over_before_the_mending_is_still_credited() {
    let (mut ada, _) = after_a_lost_logout();
    let tab = ada.connect();
    ada.wait_until(at(9, 2));
    ada.bye(tab);
    ada.wait(seconds(4));
    assert!(ada.mend());
    assert_eq!((ada.periods(), ada.totals()[0]), (vec![(at(9, 0), at(9, 2))], minutes(2)));
}

#[test]
fn a_status_that_the_record_has_lost_stops_being_credited() {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada.wait(minutes(1));
    ada.forget(|ada| ada.set_status("break", None));
    ada.connect();
    assert_eq!((ada.mend(), ada.mend()), (true, false));
    let spans = ada.timeline().spans.into_values().map(|span| (span.started_at, span.kind.status.to_string()));
    let expected = [(at(9, 0), "available"), (at(9, 1), "break"), (ada.now, "available")];
    assert_eq!(Vec::from_iter(spans), expected.map(|(at, status)| (at, status.to_owned())));
}

#[test]
fn a_period_that_the_record_has_lost_keeps_its_hours_and_ends_once() {
    let mut ada = Rig::new("ada");
    let early = ada.connect();
    ada.close(early);
    ada.forget(|ada| {
        ada.wait(minutes(1));
        let tab = ada.connect();
        ada.work_until(tab, at(11, 0) - seconds(1));
    });
    // The old record ends its own period again, and takes that for the last that was seen of her.
    ada.set_status("busy", None);
    let restate = Input::Restate { version: ada.record.version, open: open_in(&ada.timeline()).map(Box::new) };
    ada.wait(seconds(4));
    ada.tell(restate.clone());
    ada.tell(restate);
    assert_eq!((ada.periods()[1], ada.totals()[0]), ((at(9, 1), at(11, 0)), minutes(119)));
    assert_eq!((ada.record.last_seen(), ada.events("UserOffline").len()), (Some(at(11, 0)), 3));
    assert!(ada.timeline().sessions.values().all(|session| session.row.end.is_some()));
}

#[test]
fn an_end_that_history_has_lost_is_the_one_that_the_record_remembers() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.work_until(tab, at(10, 0));
    ada.close(tab);
    ada.wait(minutes(5));
    ada.changes.truncate(1);
    assert!(ada.mend());
    assert_eq!(ada.periods(), [(at(9, 0), at(10, 0))]);
}

#[test]
fn a_period_that_history_never_got_is_written() {
    let mut ada = Rig::new("ada");
    ada.connect();
    let whole = ada.timeline();
    ada.changes.clear();
    ada.wait(minutes(1));
    assert!(ada.mend());
    assert_eq!((open_in(&ada.timeline()), ada.timeline().sessions.len()), (open_in(&whole), 1));
}

#[test]
fn a_period_of_which_history_gets_only_the_end_is_credited() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.work_until(tab, at(10, 0));
    ada.changes.clear();
    ada.bye(tab);
    assert_eq!((ada.periods(), ada.totals()[0]), (vec![(at(9, 0), at(10, 0))], minutes(60)));
}

#[test]
fn a_user_who_has_merely_changed_since_the_comparison_is_left_alone() {
    let mut ada = Rig::new("ada");
    let compared = ada.record.version;
    let tab = ada.connect();
    let (period, open) = (ada.record.period_id().unwrap(), open_in(&ada.timeline()).map(Box::new));
    ada.bye(tab);
    let changes = ada.changes.len();
    ada.tell(Input::Restate { version: compared, open });
    ada.tell(Input::Ended { period, end: End { at: ada.now, reason: EndReason::Logout }, next: NEXT });
    assert_eq!(ada.changes.len(), changes);
}

#[test]
fn a_lost_status_is_credited_from_when_it_was_chosen_unless_another_was_chosen_since() {
    for (chooses_again, statuses) in
        [(false, ["available", "busy"].as_slice()), (true, &["available", "busy", "break"])]
    {
        let mut ada = Rig::new("ada");
        ada.connect();
        ada.wait(minutes(1));
        ada.forget(|ada| ada.set_status("busy", None));
        let lost = ada.changes.last().unwrap().record.clone();
        ada.connect();
        if chooses_again {
            ada.set_status("break", None);
        }
        ada.wait(seconds(3));
        ada.tell(Input::Lost(lost));
        assert!(!ada.mend());
        let spans = Vec::from_iter(ada.timeline().spans.into_values());
        assert_eq!(Vec::from_iter(spans.iter().map(|span| &*span.kind.status)), statuses);
        assert_eq!(spans[1].started_at, at(9, 1));
    }
}
