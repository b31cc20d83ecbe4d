//! Groups a batch of changes by user, and applies each user's changes to their timeline.
//!
//! This is the part of writing history that needs no database. The SQL writers and the simulator share it, and differ
//! only in how they load and save rows.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{draft::Draft, timeline::Timeline};
use crate::{
    directory::{Key, Space},
    presence::{Change, NodeId, Record},
    time::Time,
};

/// One item for the history writer: a change, or a node's report that it is alive. In the spool file each entry is a
/// line of JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Change(Arc<Change>),
    Alive {
        node: NodeId,
        #[serde(flatten)]
        sign: SignOfLife,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SignOfLife {
    pub at: Time,
    /// In a cluster, when the node last knew that history and the live store agreed. Being alive is not enough: a node
    /// that cannot reach the store, or has joined after a loss of data, notices no client's silence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched_until: Option<Time>,
}

/// A batch of entries, grouped by user and by node.
#[derive(Default)]
pub struct WritePlan<'a> {
    /// Sorted by space, then by user.
    pub users: Vec<UserPlan<'a>>,
    /// The latest of each node in the batch.
    pub signs_of_life: BTreeMap<NodeId, SignOfLife>,
}

impl<'a> WritePlan<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let (mut plan, mut by_user) = (Self::default(), BTreeMap::<&Key, Vec<&Change>>::new());
        for entry in entries {
            match entry {
                Entry::Change(change) => by_user.entry(&change.key).or_default().push(change),
                Entry::Alive { node, sign } => {
                    let latest = plan.signs_of_life.entry(*node).or_insert(*sign);
                    *latest = (*latest).max(*sign);
                }
            }
        }
        plan.users.extend(by_user.into_iter().map(|(key, changes)| UserPlan { key, changes }));
        plan
    }
}

/// One user's changes in a batch. There is at least one. They may be repeats, and may be out of order.
pub struct UserPlan<'a> {
    pub key: &'a Key,
    pub changes: Vec<&'a Change>,
}

impl UserPlan<'_> {
    /// The newest record in the batch.
    pub fn record(&self) -> &Arc<Record> {
        let records = self.changes.iter().map(|change| &change.record);
        records.max_by_key(|record| record.version).expect("a plan has at least one change")
    }

    /// Whether [`Self::record`] replaces a stored record of this version.
    pub fn supersedes(&self, stored_version: u64) -> bool {
        stored_version < self.record().version
    }

    /// The range of time in which the changes may affect rows. `None` if they only change the record.
    pub fn extent(&self) -> Option<Range<Time>> {
        self.changes.iter().filter_map(|change| change.rows_since()).min().map(|since| since..Time::NEVER)
    }

    /// Edits periods, spans and sessions. `latest` is the newer of the batch's record and the stored one.
    pub fn edit_rows(&self, timeline: &mut Timeline, latest: &Record) {
        let absorbed = timeline.absorbed(&self.changes, latest);
        self.changes.iter().for_each(|change| timeline.record(change, &absorbed));
        timeline.close_before(latest);
        timeline.tile(latest.changed_at);
        timeline.clip_sessions();
    }

    /// Edits the rows, and then sums the days again.
    pub fn edit(&self, draft: &mut Draft, latest: &Record, space: &Space) {
        self.edit_rows(&mut draft.timeline, latest);
        draft.sum_days(space);
    }
}
