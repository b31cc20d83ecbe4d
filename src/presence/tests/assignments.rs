use super::*;
use crate::{
    directory::{Abilities, Profile},
    ledger::{Assignments, UserPlan},
};

impl Rig {
    /// An offer of a chat, as a node with an up-to-date roster would make it. The space's capacity is 2.
    fn offer_of(&mut self, id: &str, accept_within: Option<Duration>) -> Offer {
        let (channel, workload) = ("chat".parse().unwrap(), self.record.workload());
        self.ids += 1;
        Offer {
            id: id.parse().unwrap(),
            offer: OfferId(Uuid::from_u128(self.ids)),
            load: workload.load_in(&channel),
            channel,
            skills: Default::default(),
            accept_within,
            usual_capacity: 2,
            department: None,
            fence: workload.fence,
            made_at: self.now,
        }
    }

    fn try_offer(&mut self, offer: &Offer) -> Option<OfferId> {
        self.apply(Input::Offer(offer.clone().into())).ok().map(|_| offer.offer)
    }

    fn assign(&mut self, id: &str, accept_within: Option<Duration>) -> Option<OfferId> {
        let offer = self.offer_of(id, accept_within);
        self.try_offer(&offer)
    }

    fn ends(&self) -> Vec<(String, Time, AssignmentEndReason)> {
        let steps = self.changes.iter().flat_map(|change| &change.events).filter_map(|event| event.what.assignment());
        steps.filter_map(|step| step.end.map(|end| (step.id.to_string(), end.at, end.reason))).collect()
    }
}

#[test]
fn nobody_takes_more_than_their_capacity_or_work_that_they_lack_a_skill_for() {
    let mut ada = Rig::new("ada");
    assert_eq!(ada.assign("offline", None), None);
    ada.connect();
    assert_eq!(["a", "b", "c"].map(|id| ada.assign(id, None).is_some()), [true, true, false]);
    assert!(ada.record.is_available());

    let abilities: Abilities = serde_json::from_str(r#"{"skills": ["de"], "capacity": {"chat": 3}}"#).unwrap();
    ada.tell(Input::Directory(Box::new(Profile { abilities: Some(abilities.into()), ..Profile::default() })));
    let [french, german] =
        ["fr", "de"].map(|skill| Offer { skills: skill.parse().unwrap(), ..ada.offer_of("c", None) });
    assert_eq!((ada.try_offer(&french), ada.assign("a", None)), (None, None));
    assert!(ada.try_offer(&german).is_some() && ada.try_offer(&german).is_some());
    assert_eq!(ada.record.workload().open.len(), 3);
}

#[test]
fn an_offer_is_refused_if_its_choice_is_out_of_date_or_it_was_fenced() {
    let mut ada = Rig::new("ada");
    ada.connect();
    let [first, second] = ["a", "b"].map(|id| ada.offer_of(id, None));
    assert_eq!((ada.try_offer(&first).is_some(), ada.try_offer(&second)), (true, None));
    let late = ada.offer_of("b", None);
    ada.tell(Input::Fence(late.fence));
    assert_eq!(ada.try_offer(&late), None);
    assert!(ada.assign("b", None).is_some());
}

#[test]
fn an_offer_expires_at_its_deadline_however_late_that_is_noticed() {
    let mut ada = Rig::new("ada");
    ada.connect();
    let [slow, quick] = ["slow", "quick"].map(|id| ada.assign(id, Some(minutes(1))).unwrap());
    ada.tell(Input::Accept(quick));
    ada.now = at(9, 2);
    ada.tell(Input::Accept(slow));
    ada.tell(Input::EndAssignment { offer: quick, reason: AssignmentEndReason::Declined });
    assert_eq!(ada.ends(), [("slow".into(), at(9, 1), AssignmentEndReason::Expired)]);
}

#[test]
fn work_outlasts_a_reconnect_and_a_break_and_is_lost_when_its_user_left() {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.assign("chat", None);
    ada.close(tab);
    ada.wait(seconds(10));
    let tab = ada.resume(tab);
    ada.set_status("break", None);
    ada.wait_until(at(9, 3));
    ada.vanish(tab);
    assert_eq!(ada.ends(), []);
    ada.wait(minutes(1));
    assert_eq!(ada.ends(), [("chat".into(), at(9, 3), AssignmentEndReason::Lost)]);
}

#[test]
fn each_step_reaches_the_feed_once_however_its_changes_are_repeated_or_lost() {
    let mut ada = Rig::new("ada");
    ada.connect();
    let offer = ada.assign("chat", Some(minutes(1))).unwrap();
    ada.tell(Input::Accept(offer));
    ada.tell(Input::EndAssignment { offer, reason: AssignmentEndReason::Completed });
    ada.set_status("busy", None);
    let [.., offered, accepted, ended, later] = &ada.changes[..] else { panic!() };
    use AssignmentState::*;
    for (order, expected) in [
        (vec![offered, offered, accepted, ended, offered, ended], vec![Offered, Accepted, Ended]),
        (vec![ended, accepted, offered], vec![Ended]),
        (vec![offered, later, ended], vec![Offered, Ended]),
    ] {
        let (mut stored, mut latest, mut told) = (Assignments::new(), &order[0].record, Vec::new());
        for change in order {
            latest = std::cmp::max_by_key(latest, &change.record, |record| record.version);
            let steps = UserPlan { key: &ada.key, changes: vec![change] }.edit_assignments(&mut stored, latest);
            told.extend(steps.iter().map(|step| step.assignment.state()));
        }
        assert_eq!((told, &stored[&offer]), (expected, &ada.record.workload().ended[0]));
    }
}
