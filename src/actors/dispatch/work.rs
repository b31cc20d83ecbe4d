//! What a dispatcher is asked, and what it answers.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{
    directory::{AssignmentId, ChannelId, DepartmentId, Skills, Space, UserId},
    presence::{
        Assignment,
        roster::{Member, Need, Roster, Selection},
    },
};

pub struct Work {
    pub id: AssignmentId,
    pub channel: ChannelId,
    /// With the departments below it.
    pub department: Option<DepartmentId>,
    pub skills: Skills,
    pub prefer: Option<UserId>,
    pub exclude: BTreeSet<UserId>,
    pub accept_within: Option<Duration>,
}

pub struct Assigned {
    pub user: UserId,
    pub assignment: Assignment,
    /// False if the work was open already.
    pub is_new: bool,
}

impl Work {
    pub(super) fn choose(&self, roster: &mut Roster, space: &Arc<Space>) -> Option<Member> {
        let selection = Selection { department: self.department.as_ref(), ..Selection::default() };
        let need = Need { channel: Some(self.channel.clone()), skills: self.skills.clone() };
        roster.choose(space, selection, &need, self.prefer.as_ref(), &self.exclude)
    }

    pub(super) fn find_open(&self, roster: &Roster) -> Option<Assigned> {
        let (user, assignment) = roster.open_assignment(&self.id)?;
        Some(Assigned { user: user.clone(), assignment: assignment.clone(), is_new: false })
    }
}
