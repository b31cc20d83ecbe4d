//! The roster itself: it takes records in, and answers questions from its indexes.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
    time::Duration,
};

use itertools::Itertools;

use super::{
    free::FreeUsers,
    group::{Edit, Group, Tally},
    selection::Selection,
    tree::Tree,
};
use crate::{
    directory::{AssignmentId, ChannelId, DepartmentId, RoomId, Space, UserId},
    presence::{
        record::Record,
        view::{Counts, Sight},
    },
    time::Time,
};

/// A dormant record is kept for at least this long, so that an earlier version which arrives late is known as such.
const DORMANT_KEPT: Duration = Duration::from_secs(60);
/// Longer than history normally takes to store the end of an assignment.
const ENDS_KEPT: Duration = Duration::from_secs(10);
/// Callers read the clock before they take turns, so their times can be a little out of order.
const OUT_OF_ORDER: Duration = Duration::from_secs(1);

pub type Member = (UserId, Arc<Record>);

#[derive(Default)]
pub struct Roster {
    recent_window: Duration,
    /// Whoever was last seen at this time or later is counted as `recent`.
    recent_since: Time,
    pub(super) records: HashMap<UserId, Arc<Record>>,
    everyone: Group,
    departments: HashMap<DepartmentId, Group>,
    rooms: BTreeMap<RoomId, BTreeSet<UserId>>,
    pub(super) available: BTreeSet<UserId>,
    pub(super) in_grace: BTreeSet<UserId>,
    /// For the channels that have been asked about.
    pub(super) free: HashMap<Option<ChannelId>, FreeUsers>,
    /// Who has each open assignment. While one is passed on, the news of its end may come after that of its next user.
    pub(super) assigned: HashMap<AssignmentId, BTreeSet<UserId>>,
    /// When users were last seen, and when their records became dormant. An entry may be about an earlier version.
    seen: BTreeSet<(Time, UserId)>,
    dormant: BTreeSet<(Time, UserId)>,
    /// When work lately stopped being open.
    pub(super) ended: HashMap<AssignmentId, Time>,
    pub(super) tree: Tree,
}

impl Roster {
    pub fn new(recent_window: Duration) -> Self {
        Self { recent_window, ..Self::default() }
    }

    /// Takes in a record, unless a later one is known.
    pub fn note(&mut self, user: &UserId, record: Arc<Record>) {
        // The id that is known already, so that all the indexes share one copy.
        let known = self.records.get_key_value(user).map(|(user, record)| (user.clone(), record.clone()));
        let user = known.as_ref().map_or(user, |(user, _)| user);
        match &known {
            Some((_, before)) if before.version > record.version => return,
            Some((_, before)) => self.edit(Edit::Remove, user, before),
            None => {}
        }
        self.note_ends(known.as_ref().map(|(_, before)| &**before), &record);
        self.edit(Edit::Add, user, &record);
        self.dormant.extend(record.is_dormant().then(|| (record.changed_at, user.clone())));
        self.records.insert(user.clone(), record);
    }

    fn edit(&mut self, edit: Edit, user: &UserId, record: &Record) {
        self.everyone.edit(edit, user, record, self.recent_since);
        if let Some(department) = record.profile.department() {
            let group = self.departments.entry(department.clone()).or_default();
            group.edit(edit, user, record, self.recent_since);
            if group.is_empty() {
                self.departments.remove(department);
            }
        }
        for room in record.rooms() {
            let members = self.rooms.entry(room.clone()).or_default();
            edit.on_set(members, user);
            if members.is_empty() {
                self.rooms.remove(room);
            }
        }
        if record.is_available() {
            edit.on_set(&mut self.available, user);
        }
        self.free.values_mut().for_each(|free| free.edit(edit, user, record));
        record.workload().open.iter().for_each(|open| edit.on_sets(&mut self.assigned, &open.id, user));
        if record.pending_ends().next().is_some() {
            edit.on_set(&mut self.in_grace, user);
        }
        if edit == Edit::Add {
            let seen = [Sight::Public, Sight::Full].into_iter().filter_map(|sight| record.seen_last(sight));
            self.seen.extend(seen.filter(|at| *at >= self.recent_since).map(|at| (at, user.clone())));
        }
    }

    fn note_ends(&mut self, before: Option<&Record>, record: &Record) {
        let (now, workload) = (record.changed_at, record.workload());
        let was_open = before.map_or(&workload.ended, |before| &before.workload().open);
        for ended in was_open.iter().filter(|it| workload.open.iter().all(|open| open.offer != it.offer)) {
            if self.ended.len() == self.ended.capacity() {
                self.ended.retain(|_, at| *at + ENDS_KEPT > now);
                // With as much room again, the next sweep is far off.
                self.ended.reserve(self.ended.len());
            }
            self.ended.insert(ended.id.clone(), now);
        }
    }

    /// Stops counting those who are no longer `recent`, and returns whether there were any.
    pub fn advance_to(&mut self, now: Time) -> bool {
        let since = now - self.recent_window;
        let users = if since + OUT_OF_ORDER < self.recent_since {
            // The clock was set back.
            self.records.keys().cloned().collect()
        } else if since > self.recent_since {
            take_before(&mut self.seen, since)
        } else {
            return false;
        };
        let members = Vec::from_iter(users.iter().filter_map(|user| self.member(user)));
        members.iter().for_each(|(user, record)| self.edit(Edit::Remove, user, record));
        self.recent_since = since;
        members.iter().for_each(|(user, record)| self.edit(Edit::Add, user, record));
        !members.is_empty()
    }

    /// Drops the dormant records that count for nothing any more, unless they are `needed`. Returns their users.
    pub fn drop_dormant(&mut self, now: Time, needed: impl Fn(&UserId) -> bool) -> Vec<UserId> {
        let (before, mut dropped) = (now - self.recent_window.max(DORMANT_KEPT), Vec::new());
        for user in take_before(&mut self.dormant, before) {
            let is_old = |record: &&Arc<Record>| record.is_dormant() && record.changed_at < before;
            let Some(record) = self.records.get(&user).filter(is_old).cloned() else { continue };
            if needed(&user) {
                self.dormant.insert((now, user));
            } else {
                self.edit(Edit::Remove, &user, &record);
                self.records.remove(&user);
                dropped.push(user);
            }
        }
        dropped
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn record(&self, user: &UserId) -> Option<&Arc<Record>> {
        self.records.get(user)
    }

    fn member(&self, user: &UserId) -> Option<Member> {
        self.records.get(user).map(|record| (user.clone(), record.clone()))
    }

    /// The counts, as of the last [`Self::advance_to`]. Nobody is `recent` in a room that they are not seen in.
    pub fn counts(&mut self, space: &Arc<Space>, selection: Selection<'_>, sight: Sight) -> Counts {
        let counts = self.tally(space, selection).counts(sight);
        Counts { recent: if selection.room.is_some() { counts.users } else { counts.recent }, ..counts }
    }

    /// How many are not available only because the server lost their session, and still have time to resume it.
    pub fn expected_back(&mut self, space: &Arc<Space>, selection: Selection<'_>) -> usize {
        self.tally(space, selection).expected_back
    }

    fn tally(&mut self, space: &Arc<Space>, selection: Selection<'_>) -> Tally {
        let mut sum = Tally::default();
        if selection.user.is_some() || selection.room.is_some() {
            for (_, record) in self.members(space, selection) {
                sum.edit(Edit::Add, &record, self.recent_since);
            }
        } else {
            let groups = groups(&mut self.tree, &self.everyone, &self.departments, space, selection);
            groups.iter().filter_map(|group| group.tally(selection.position)).for_each(|tally| sum.add(tally));
        }
        sum
    }

    /// All who are selected, online or not, in no order.
    pub fn members(&mut self, space: &Arc<Space>, selection: Selection<'_>) -> Vec<Member> {
        let users: Vec<&UserId> = match (selection.user, selection.room) {
            (Some(user), _) => vec![user],
            (_, Some(room)) => self.rooms.get(room).into_iter().flatten().collect(),
            _ => groups(&mut self.tree, &self.everyone, &self.departments, space, selection)
                .into_iter()
                .flat_map(|group| group.online.iter().chain(&group.offline))
                .collect(),
        };
        let members = users.into_iter().filter_map(|user| self.member(user));
        members.filter(|(user, record)| selection.includes(space, user, record)).collect()
    }

    /// The first `most` users after `after`, by id, in the narrowest index that has all who are selected, online and,
    /// if so asked, available. The caller has to leave out the others, so a call is short even if few are selected.
    pub fn candidates(
        &mut self,
        space: &Arc<Space>,
        selection: Selection<'_>,
        only_available: bool,
        after: Option<&UserId>,
        most: usize,
    ) -> Vec<Member> {
        let named = BTreeSet::from_iter(selection.user.cloned());
        let sets = match (selection.room, selection.department) {
            _ if !named.is_empty() => vec![&named],
            (Some(room), _) => Vec::from_iter(self.rooms.get(room)),
            (_, None) if only_available => vec![&self.available],
            _ => groups(&mut self.tree, &self.everyone, &self.departments, space, selection)
                .into_iter()
                .map(|group| &group.online)
                .collect(),
        };
        let later = sets.into_iter().map(|set| set.range::<UserId, _>((after.map_or(Unbounded, Excluded), Unbounded)));
        later.kmerge().take(most).filter_map(|user| self.member(user)).collect()
    }

    /// The rooms after `after` that have anyone in them, in the order of their names.
    pub fn rooms(&self, after: Option<&RoomId>) -> impl Iterator<Item = &RoomId> + use<'_> {
        self.rooms.range::<RoomId, _>((after.map_or(Unbounded, Excluded), Unbounded)).map(|(room, _)| room)
    }

    pub fn online(&self) -> impl ExactSizeIterator<Item = &UserId> {
        self.everyone.online.iter()
    }

    /// The earliest of everyone's [pending ends](Record::pending_ends).
    pub fn earliest_pending_end(&self) -> Option<Time> {
        self.in_grace.iter().flat_map(|user| self.records[user].pending_ends()).min()
    }
}

/// The groups that together hold the selection's department, or else everyone.
fn groups<'a>(
    tree: &mut Tree,
    everyone: &'a Group,
    departments: &'a HashMap<DepartmentId, Group>,
    space: &Arc<Space>,
    selection: Selection<'_>,
) -> Vec<&'a Group> {
    let Some(top) = selection.department else { return vec![everyone] };
    tree.within(space, top).into_iter().filter_map(|department| departments.get(department)).collect()
}

fn take_before(times: &mut BTreeSet<(Time, UserId)>, time: Time) -> BTreeSet<UserId> {
    let mut users = BTreeSet::new();
    while times.first().is_some_and(|(at, _)| *at < time) {
        users.extend(times.pop_first().map(|(_, user)| user));
    }
    users
}
