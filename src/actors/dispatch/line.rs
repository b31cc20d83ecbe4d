//! The requests for one channel of one space, in the order in which they came.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use tokio::sync::oneshot;

use super::work::{Assigned, Work};
use crate::{
    actors::user::Failure,
    directory::Space,
    presence::{
        OfferId,
        roster::{Member, Roster},
    },
    time::Time,
};

/// `None` if nobody could take the work in time.
pub type Outcome = Result<Option<Assigned>, Failure>;

pub struct Request {
    pub work: Arc<Work>,
    /// It is looked at once even if this has passed.
    pub waits_until: Time,
    /// The offer that was last made for it, which may have been taken although no answer said so.
    pub last_offer: Option<OfferId>,
    pub reply: oneshot::Sender<Outcome>,
}

#[derive(Default)]
pub struct Line {
    /// By their numbers.
    pub requests: BTreeMap<u64, Request>,
    pub last_number: u64,
}

/// The request that is to be served next, and the user to try.
pub struct Choice {
    pub number: u64,
    pub work: Arc<Work>,
    pub member: Member,
}

impl Line {
    pub fn push(&mut self, request: Request) {
        self.last_number += 1;
        self.requests.insert(self.last_number, request);
    }

    pub fn answer(&mut self, number: u64, outcome: Outcome) {
        if let Some(request) = self.requests.remove(&number) {
            _ = request.reply.send(outcome);
        }
    }

    pub fn drop_abandoned(&mut self) {
        self.requests.retain(|_, request| !request.reply.is_closed());
    }

    /// Finds the first request up to `last_number` that someone can take. On the way it answers those whose work is open
    /// already, and those that can wait no longer.
    pub fn next(&mut self, roster: &mut Roster, space: &Arc<Space>, last_number: u64, now: Time) -> Option<Choice> {
        let (mut answers, mut hopeless, mut choice) = (Vec::new(), HashSet::new(), None);
        for (&number, Request { work, waits_until, last_offer, reply }) in self.requests.range(..=last_number) {
            let demand = (&work.department, &work.skills, &work.exclude);
            if reply.is_closed() {
                answers.push((number, None));
            } else if let Some(open) = work.find_open(roster) {
                answers.push((number, Some(Assigned { is_new: Some(open.assignment.offer) == *last_offer, ..open })));
            } else if let Some(member) = (!hopeless.contains(&demand)).then(|| work.choose(roster, space)).flatten() {
                choice = Some(Choice { number, work: work.clone(), member });
                break;
            } else {
                hopeless.insert(demand);
                answers.extend((*waits_until <= now).then_some((number, None)));
            }
        }
        answers.into_iter().for_each(|(number, assigned)| self.answer(number, Ok(assigned)));
        choice
    }
}
