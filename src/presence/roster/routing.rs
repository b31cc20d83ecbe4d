//! The questions that routing asks of a roster: who could take some work, and who has it.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    free::{FreeUsers, Need},
    group::Edit,
    index::{Member, Roster},
    selection::Selection,
};
use crate::{
    directory::{AssignmentId, Space, UserId},
    presence::{assignment::Assignment, record::Record},
    time::Time,
};

/// Every change to a record is made in each channel's index, so there are no more of them than this.
const MOST_INDEXES: usize = 64;

impl Roster {
    pub fn open_assignment(&self, id: &AssignmentId) -> Option<(&UserId, &Assignment)> {
        let of_user = |user| Some((user, self.records[user].workload().open.iter().find(|open| open.id == *id)?));
        self.assigned.get(id)?.iter().filter_map(of_user).max_by_key(|(_, open)| open.offered_at)
    }

    pub fn has_ended_since(&self, id: &AssignmentId, time: Time) -> bool {
        self.ended.get(id).is_some_and(|at| *at >= time)
    }

    /// Who should be given some work.
    pub fn choose(
        &mut self,
        space: &Arc<Space>,
        selection: Selection<'_>,
        need: &Need,
        prefer: Option<&UserId>,
        exclude: &BTreeSet<UserId>,
    ) -> Option<Member> {
        let mut first = |selection| {
            let found = self.free_users(space, selection, need).find(|(user, _)| !exclude.contains(*user));
            found.map(|(user, record)| (user.clone(), record.clone()))
        };
        prefer.and_then(|user| first(Selection { user: Some(user), ..selection })).or_else(|| first(selection))
    }

    /// All who are selected and could be given such work, best first. The first question about a channel indexes it.
    pub fn free_users<'a>(
        &'a mut self,
        space: &'a Arc<Space>,
        selection: Selection<'a>,
        need: &'a Need,
    ) -> impl Iterator<Item = (&'a UserId, &'a Arc<Record>)> {
        self.index_channel(space, need);
        let departments = selection.department.map(|top| self.tree.within(space, top));
        let indexed = selection.user.is_none().then(|| self.free[&need.channel].including(&need.skills, departments));
        let users = selection.user.into_iter().chain(indexed.into_iter().flatten());
        let members = users.filter_map(|user| self.records.get_key_value(user));
        members.filter(move |(user, record)| selection.includes(space, user, record) && need.is_met_by(space, record))
    }

    /// It makes no index, since the public may ask about any channel.
    pub fn has_free_user(&mut self, space: &Arc<Space>, selection: Selection<'_>, need: &Need) -> bool {
        if self.free.contains_key(&need.channel) {
            return self.free_users(space, selection, need).next().is_some();
        }
        let mut available = self.available.iter().map(|user| (user, &self.records[user]));
        available.any(|(user, record)| selection.includes(space, user, record) && need.fits(space, record))
    }

    /// As [`Self::expected_back`], for those who could then be given such work.
    pub fn expected_back_for(&self, space: &Space, selection: Selection<'_>, need: &Need) -> usize {
        let in_grace = self.in_grace.iter().map(|user| (user, &self.records[user]));
        let expected = in_grace.filter(|(_, record)| !record.is_available() && record.is_expected_back());
        expected.filter(|(user, record)| selection.includes(space, user, record) && need.fits(space, record)).count()
    }

    fn index_channel(&mut self, space: &Space, Need { channel, .. }: &Need) {
        let usual_capacity = channel.as_ref().map_or(0, |channel| space.usual_capacity(channel));
        if self.free.get(channel).is_some_and(|free| free.usual_capacity == usual_capacity) {
            return;
        }
        if self.free.len() == MOST_INDEXES {
            self.free.clear();
        }
        let mut free = FreeUsers::new(channel.clone(), usual_capacity);
        self.available.iter().for_each(|user| free.edit(Edit::Add, user, &self.records[user]));
        self.free.insert(channel.clone(), free);
    }
}
