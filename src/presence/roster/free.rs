//! The users who could be given work in one channel, in the order in which they would get it.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::group::Edit;
use crate::{
    directory::{ChannelId, DepartmentId, SkillId, Skills, Space, UserId},
    presence::record::Record,
    time::Time,
};

/// What some work asks of a user, apart from their department.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Need {
    /// `None` asks for no free capacity.
    pub channel: Option<ChannelId>,
    pub skills: Skills,
}

impl Need {
    /// Whether the user could be given such work, if they are available.
    pub fn fits(&self, space: &Space, record: &Record) -> bool {
        record.profile.skills().include(&self.skills)
            && self.channel.as_ref().is_none_or(|channel| record.has_room_in(channel, space.usual_capacity(channel)))
    }

    pub fn is_met_by(&self, space: &Space, record: &Record) -> bool {
        record.is_available() && self.fits(space, record)
    }
}

/// The lowest load comes first, and then whoever has gone longest without a new assignment.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    load: u32,
    last_offered_at: Time,
    /// Orders those who have never had one.
    available_since: Time,
    user: UserId,
}

/// Each user is also listed under their department and each of their skills, so a search can take the shortest list.
#[derive(Default)]
pub struct FreeUsers {
    channel: Option<ChannelId>,
    pub usual_capacity: u32,
    all: BTreeSet<Rank>,
    by_department: HashMap<DepartmentId, BTreeSet<Rank>>,
    by_skill: HashMap<SkillId, BTreeSet<Rank>>,
}

impl FreeUsers {
    pub fn new(channel: Option<ChannelId>, usual_capacity: u32) -> Self {
        Self { channel, usual_capacity, ..Self::default() }
    }

    pub fn edit(&mut self, edit: Edit, user: &UserId, record: &Record) {
        let has_room = self.channel.as_ref().is_none_or(|channel| record.has_room_in(channel, self.usual_capacity));
        let Some(available_since) = record.available_since().filter(|_| has_room) else { return };
        let workload = record.workload();
        let load = self.channel.as_ref().map_or(0, |channel| workload.load_in(channel));
        let rank = Rank { load, last_offered_at: workload.last_offered_at, available_since, user: user.clone() };
        edit.on_set(&mut self.all, &rank);
        for skill in record.profile.skills().iter() {
            edit.on_sets(&mut self.by_skill, skill, &rank);
        }
        if let Some(department) = record.profile.department() {
            edit.on_sets(&mut self.by_department, department, &rank);
        }
    }

    /// In order, everyone who has the skills and is in one of the departments, and perhaps others.
    pub fn including<'a>(
        &'a self,
        skills: &Skills,
        departments: Option<Vec<&DepartmentId>>,
    ) -> impl Iterator<Item = &'a UserId> + use<'a> {
        let in_departments =
            departments.map(|all| Vec::from_iter(all.into_iter().filter_map(|id| self.by_department.get(id))));
        let with_a_skill = skills.iter().map(|skill| Vec::from_iter(self.by_skill.get(skill)));
        let shortest =
            with_a_skill.chain(in_departments).min_by_key(|sets| sets.iter().map(|set| set.len()).sum::<usize>());
        shortest.unwrap_or_else(|| vec![&self.all]).into_iter().kmerge().map(|rank| &rank.user)
    }
}
