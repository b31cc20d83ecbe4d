//! Merges a user's changes into their stored assignments.
//!
//! The feed gets an event exactly when a stored assignment moves to a later state. So each ends once, even if its changes
//! are repeated or reordered, or if the live store lost data and ended it a second time.

use std::collections::BTreeMap;

use super::plan::UserPlan;
use crate::presence::{Assignment, OfferId, Record};

/// Some of one user's assignments.
pub type Assignments = BTreeMap<OfferId, Assignment>;

/// An assignment as it was just after a step, and the version of the record that showed the step.
pub struct Step {
    pub assignment: Assignment,
    pub version: u64,
}

impl UserPlan<'_> {
    /// The assignments whose stored rows [`Self::edit_assignments`] needs, besides the user's open ones.
    pub fn offers(&self, latest: &Record) -> Vec<OfferId> {
        self.known_steps(latest).map(|(assignment, _)| assignment.offer).collect()
    }

    /// Returns the steps that are new. `latest` is the newer of the batch's record and the stored one. An open assignment
    /// that it lacks has ended, though the change that says so may be late or lost.
    pub fn edit_assignments(&self, stored: &mut Assignments, latest: &Record) -> Vec<Step> {
        let known = self.known_steps(latest);
        let mut steps =
            Vec::from_iter(known.filter_map(|(assignment, version)| merge(stored, assignment.clone(), version)));
        let open = stored.values().filter(|assignment| assignment.end.is_none());
        let outcomes = Vec::from_iter(open.map(|open| latest.workload().outcome_of(open, latest.changed_at)));
        steps.extend(outcomes.into_iter().filter_map(|outcome| merge(stored, outcome, latest.version)));
        steps
    }

    fn known_steps<'a>(&'a self, latest: &'a Record) -> impl Iterator<Item = (&'a Assignment, u64)> {
        let reported = self.changes.iter().flat_map(|change| {
            change.events.iter().filter_map(|event| Some((event.what.assignment()?, change.record.version)))
        });
        reported.chain(latest.workload().open.iter().map(|open| (open, latest.version)))
    }
}

fn merge(stored: &mut Assignments, assignment: Assignment, version: u64) -> Option<Step> {
    if let Some(known) = stored.get_mut(&assignment.offer).filter(|known| known.state() >= assignment.state()) {
        let is_in_time = |at: &_| known.end.is_none_or(|end| *at <= end.at);
        known.accepted_at = known.accepted_at.or(assignment.accepted_at.filter(is_in_time));
        return None;
    }
    let accepted_at = stored.get(&assignment.offer).and_then(|known| known.accepted_at).or(assignment.accepted_at);
    let assignment = Assignment { accepted_at, ..assignment };
    stored.insert(assignment.offer, assignment.clone());
    Some(Step { assignment, version })
}
