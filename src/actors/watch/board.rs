//! A hub's watchers, and what it knows of their space. It finds the groups that each change concerns.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use slab::Slab;

use super::{
    audience::{Audience, Topic},
    group::{Group, Watcher},
    outbox::{Recipient, WatchSender},
    presences::Presences,
};
use crate::{
    directory::{RoomId, Space, UserId},
    presence::{MetaAction, MetaEdit, Record, RoomMessage, RoomMetas, Scope, UserMetas},
    time::Time,
};

/// A watcher's place on the board.
#[derive(Clone, Copy)]
pub struct WatcherId {
    group: usize,
    watcher: usize,
}

pub struct Board {
    presences: Presences,
    groups: Slab<Group>,
    by_audience: HashMap<Audience, usize>,
    by_topic: HashMap<Topic, BTreeSet<usize>>,
    /// The groups that may have something to send.
    waiting: BTreeSet<usize>,
}

impl Board {
    pub fn new(space: Arc<Space>, recent_window: Duration) -> Self {
        let (groups, by_audience, by_topic, waiting) = Default::default();
        Self { presences: Presences::new(space, recent_window), groups, by_audience, by_topic, waiting }
    }

    pub fn online(&self) -> impl Iterator<Item = &UserId> {
        self.presences.roster().online()
    }

    pub fn is_counting(&self) -> bool {
        self.groups.iter().any(|(_, group)| group.audience.counts)
    }

    pub fn note_visitors(&mut self, online: usize) {
        if std::mem::replace(&mut self.presences.visitors, online) != online {
            self.note_everyone_in(|audience| audience.counts);
        }
    }

    /// Takes in a record, unless it or a later one is known.
    pub fn note(&mut self, user: &UserId, record: Arc<Record>) {
        let (before, space) = (self.presences.roster().record(user), &self.presences.space);
        if before.is_none_or(|before| before.version < record.version) {
            let topics = before.into_iter().chain([&record]).flat_map(|record| Topic::of(space, user, record));
            self.note_topics(user, Vec::from_iter(topics));
            self.presences.note(user, record);
        }
    }

    /// A removal sends nothing by itself. The record of the same change does, and may not have arrived yet.
    pub fn note_meta(&mut self, user: &UserId, edit: &MetaEdit, order: u64) {
        let metas = self.presences.metas.entry(user.clone()).or_default();
        let is_shown = metas.apply(edit, order) && edit.action != MetaAction::Remove;
        if metas.is_empty() {
            self.presences.metas.remove(user);
        }
        self.note_topics(user, is_shown.then(|| Topic::Room(edit.room.clone())));
    }

    /// Takes in what was read from the live store.
    pub fn merge_metas(&mut self, user: &UserId, room: &RoomId, read: RoomMetas) {
        let metas = self.presences.metas.entry(user.clone()).or_default();
        metas.merge(room, read);
        if metas.is_empty() {
            self.presences.metas.remove(user);
        }
        self.note_topics(user, [Topic::Room(room.clone())]);
    }

    /// The live store may have lost `meta`, so what is read from it next counts, even if it is older.
    pub fn doubt_metas(&mut self) {
        self.presences.metas.values_mut().for_each(UserMetas::doubt);
    }

    /// Sends a message at once, and only once to a connection that has several watches of its room.
    pub fn deliver(&self, message: &RoomMessage) {
        let Some(groups) = self.by_topic.get(&Topic::Room(message.room.clone())) else { return };
        let (frame, mut reached) = (Arc::from(message.frame()), HashSet::new());
        for Group { audience, watchers, .. } in groups.iter().map(|group| &self.groups[*group]) {
            for (_, Watcher { sender, .. }) in watchers {
                let Recipient { user, connection } = sender.recipient();
                if message.reaches(audience.sight, user.as_ref(), *connection) && reached.insert(sender.outbox_id()) {
                    sender.send_message(&frame);
                }
            }
        }
    }

    /// When `flush` is next needed, to take a timed key out of some `meta`.
    pub fn next_expiry(&self) -> Option<Time> {
        self.presences.expiries.next()
    }

    fn advance_to(&mut self, now: Time) {
        self.presences.now = now;
        while let Some((user, room)) = self.presences.expiries.pop_due(now) {
            self.note_topics(&user, [Topic::Room(room)]);
        }
    }

    fn note_topics(&mut self, user: &UserId, topics: impl IntoIterator<Item = Topic>) {
        for group in topics.into_iter().filter_map(|topic| self.by_topic.get(&topic)).flatten() {
            self.groups[*group].note(user);
            self.waiting.insert(*group);
        }
    }

    fn note_everyone_in(&mut self, concerned: impl Fn(&Audience) -> bool) {
        for (key, group) in self.groups.iter_mut().filter(|(_, group)| concerned(&group.audience)) {
            group.note_everyone(&mut self.presences);
            self.waiting.insert(key);
        }
    }

    /// Moves users into and out of departments' scopes as a new tree has them. Returns whether the tree has changed,
    /// in which case those scopes may have members that the board lacks.
    pub fn note_space(&mut self, space: Arc<Space>) -> bool {
        let moved = std::mem::replace(&mut self.presences.space, space).departments != self.presences.space.departments;
        self.note_everyone_in(|audience| moved && matches!(audience.scope, Scope::Department(_)));
        moved
    }

    /// Sends the snapshot, or the first counts. The board must have the members of the audience's scope.
    pub fn add(&mut self, audience: Audience, sender: WatchSender, now: Time) -> WatcherId {
        self.advance_to(now);
        let group = *self.by_audience.entry(audience).or_insert_with_key(|audience| {
            let group = self.groups.insert(Group::new(audience.clone(), &mut self.presences));
            audience.topics().into_iter().for_each(|topic| _ = self.by_topic.entry(topic).or_default().insert(group));
            group
        });
        WatcherId { group, watcher: self.groups[group].add(sender, &mut self.presences, now) }
    }

    pub fn remove(&mut self, WatcherId { group, watcher }: WatcherId) {
        self.groups[group].watchers.remove(watcher);
        if self.groups[group].watchers.is_empty() {
            let audience = self.groups.remove(group).audience;
            for topic in audience.topics() {
                if self.by_topic.get_mut(&topic).is_some_and(|groups| groups.remove(&group) && groups.is_empty()) {
                    self.by_topic.remove(&topic);
                }
            }
            self.by_audience.remove(&audience);
            self.waiting.remove(&group);
        }
    }

    /// Sends each group what it has not been told, unless it is in a pause. Returns when the first of those ends.
    pub fn flush(&mut self, now: Time) -> Option<Time> {
        self.advance_to(now);
        self.waiting.retain(|group| {
            let group = &mut self.groups[*group];
            // A pause is far shorter than a second, unless the clock has been set back.
            (now..now + Duration::from_secs(1)).contains(&(group.paused_until - Duration::from_millis(1)))
                || group.flush(&mut self.presences, now)
        });
        self.waiting.iter().map(|group| self.groups[*group].paused_until).min()
    }

    /// Drops the users who no longer count as `recent`, unless a watcher names them.
    pub fn age(&mut self, now: Time) {
        if self.presences.age(now, |user| self.by_topic.contains_key(&Topic::User(user.clone()))) {
            self.note_everyone_in(|audience| audience.counts);
        }
    }
}
