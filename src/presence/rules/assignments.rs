//! Offering, accepting and ending assignments.

use std::{sync::Arc, time::Duration};

use super::transition::{Effect, Transition};
use crate::{
    presence::{
        assignment::{Assignment, AssignmentEndReason, AssignmentState, Workload},
        event::EventData,
        ids::OfferId,
        input::{Offer, Refusal},
    },
    time::Time,
};

/// How long, and how many, ended assignments stay in the record.
const ENDED_KEPT_FOR: Duration = Duration::from_secs(10);
const ENDED_KEPT: usize = 16;

impl Transition<'_> {
    pub fn offer(&mut self, offer: &Offer) -> Result<(), Refusal> {
        let (now, record, workload) = (self.at, &self.record, self.record.workload());
        if workload.find(offer.offer).is_some() {
            return Ok(());
        }
        let is_as_chosen = workload.fence == offer.fence
            && workload.load_in(&offer.channel) <= offer.load
            && record.profile.department() == offer.department.as_ref();
        let can_take = record.is_available()
            && record.has_room_in(&offer.channel, offer.usual_capacity)
            && record.profile.skills().include(&offer.skills);
        if !is_as_chosen || !can_take || workload.open.iter().any(|open| open.id == offer.id) {
            return Err(Refusal::NotFree);
        }
        let assignment = Assignment {
            id: offer.id.clone(),
            offer: offer.offer,
            channel: offer.channel.clone(),
            department: offer.department.clone(),
            position: record.profile.position().cloned(),
            offered_at: now,
            accept_by: offer.accept_within.map(|within| now + within),
            accepted_at: offer.accept_within.is_none().then_some(now),
            end: None,
        };
        let workload = self.workload_mut();
        workload.last_offered_at = now;
        workload.open.push(assignment.clone());
        self.emit(EventData::of_step(assignment));
        Ok(())
    }

    /// Does nothing unless the offer still stands. The caller reads the outcome from the record.
    pub fn accept(&mut self, offer: OfferId) {
        let Some(index) = self.open_index(offer, |open| open.state() == AssignmentState::Offered) else { return };
        let accepted = Assignment { accepted_at: Some(self.at), ..self.record.workload().open[index].clone() };
        self.workload_mut().open[index] = accepted.clone();
        self.emit(EventData::of_step(accepted));
    }

    /// As with `accept`, the caller reads the outcome. What has been accepted can no longer be declined.
    pub fn end_assignment(&mut self, offer: OfferId, reason: AssignmentEndReason, at: Time) {
        let can_end = |open: &Assignment| reason != AssignmentEndReason::Declined || open.accepted_at.is_none();
        let Some(index) = self.open_index(offer, can_end) else { return };
        let ended = self.workload_mut().open.remove(index).ended(at, reason);
        self.keep_ended(ended.clone());
        self.emit(EventData::of_step(ended));
    }

    /// For a user who has been offline since `at`.
    pub fn lose_assignments(&mut self, at: Time) {
        while let Some(open) = self.record.workload().open.first() {
            self.end_assignment(open.offer, AssignmentEndReason::Lost, at);
        }
        if !self.record.workload().ended.is_empty() {
            self.workload_mut().ended.clear();
        }
    }

    /// The feed has had this end already, so there is no event.
    pub fn drop_ended_assignment(&mut self, ended: &Assignment) {
        if let Some(index) = self.open_index(ended.offer, |_| true) {
            self.workload_mut().open.remove(index);
            self.keep_ended(ended.clone());
            self.raise(Effect::Durable);
        }
    }

    pub fn fence(&mut self, fence: u64) {
        // Storing a blank record would create its user in the directory.
        if self.record.workload().fence <= fence && !self.record.is_blank() {
            self.workload_mut().fence = fence + 1;
            self.raise(Effect::Durable);
        }
    }

    fn keep_ended(&mut self, assignment: Assignment) {
        let (since, ended) = (self.at - ENDED_KEPT_FOR, &mut self.workload_mut().ended);
        ended.retain(|earlier| earlier.end.is_some_and(|end| end.at > since));
        ended.drain(..(ended.len() + 1).saturating_sub(ENDED_KEPT));
        ended.push(assignment);
    }

    fn open_index(&self, offer: OfferId, fits: impl Fn(&Assignment) -> bool) -> Option<usize> {
        self.record.workload().open.iter().position(|open| open.offer == offer && fits(open))
    }

    fn workload_mut(&mut self) -> &mut Workload {
        Arc::make_mut(self.record.workload.get_or_insert_default())
    }
}
