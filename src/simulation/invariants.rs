//! What must hold at every commit, whatever the faults.

use super::settings::CAPACITY;
use crate::presence::{Change, roster::Member};

/// Nobody is over capacity, and new work is open in no other record. `members` is the live store before the commit.
pub fn assert_work_is_free(change: &Change, members: &[Member]) {
    let open = &change.record.workload().open;
    assert!(open.len() <= CAPACITY as usize, "{:?} is over capacity: {open:?}", change.key);
    let steps = change.events.iter().filter_map(|event| event.what.assignment());
    for new in steps.filter(|step| step.end.is_none() && step.accepted_at.is_none() == step.accept_by.is_some()) {
        let others =
            members.iter().filter(|(user, _)| *user != change.key.user).flat_map(|(_, record)| &record.workload().open);
        let twin = others.chain(open).find(|other| other.id == new.id && other.offer != new.offer);
        assert_eq!(twin, None, "{new:?} is open twice");
    }
}
