//! A hub's copy of one space's records, with the watchers of that space. It decides what each watcher is sent; the hub
//! decides when.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use slab::Slab;

use super::{
    outbox::{Body, WatchSender},
    watched::WatchedRecord,
};
use crate::{
    directory::{RoomId, Space, UserId},
    presence::{Counts, Record, Scope, Sight, State},
    time::Time,
};

const COUNTS_EVERY: Duration = Duration::from_secs(1);
/// Some clients refuse frames above 1 MiB.
const DIFF_FRAME_BYTES: usize = 512 << 10;

/// What a watcher asks for and may see. Watchers with equal audiences share a [`Group`], and get the same frames.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Audience {
    pub scope: Scope,
    pub sight: Sight,
    pub counts: bool,
}

/// Finds the audiences that a change may concern, without trying them all.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Topic {
    Anyone,
    User(UserId),
    Room(RoomId),
}

/// The watchers of one audience.
struct Group {
    audience: Audience,
    watchers: Slab<Watcher>,
    /// The next diff.
    pending: HashMap<UserId, Arc<str>>,
    /// The latest counts, unless a change has outdated them.
    counts: Option<Arc<str>>,
}

struct Watcher {
    sender: WatchSender,
    /// The counts that were last sent, and when.
    counted: Option<(Time, Arc<str>)>,
}

/// A watcher's place on the board.
#[derive(Clone, Copy)]
pub struct WatcherId {
    group: usize,
    watcher: usize,
}

pub struct Board {
    space: Arc<Space>,
    recent_window: Duration,
    visitors: usize,
    users: HashMap<UserId, WatchedRecord>,
    groups: Slab<Group>,
    by_audience: HashMap<Audience, usize>,
    by_topic: HashMap<Topic, BTreeSet<usize>>,
}

impl Audience {
    fn topics(&self) -> Vec<Topic> {
        match &self.scope {
            Scope::All | Scope::Department(_) => vec![Topic::Anyone],
            Scope::Users(users) => users.iter().cloned().map(Topic::User).collect(),
            Scope::Room(room) => vec![Topic::Room(room.clone())],
        }
    }

    fn includes(&self, space: &Space, user: &UserId, record: &Record) -> bool {
        match &self.scope {
            Scope::Room(room) => record.is_seen_in(room, self.sight),
            scope => scope.includes(user, record, |department, top| space.is_within(department, top)),
        }
    }

    /// The user's entry in this audience's roster, if they have one. Users who were named have one even offline.
    fn entry(&self, space: &Space, user: &UserId, watched: &WatchedRecord) -> Option<Arc<str>> {
        let shown = matches!(self.scope, Scope::Users(_)) || watched.record.state(self.sight) != State::Offline;
        (shown && self.includes(space, user, &watched.record))
            .then(|| watched.json(user, self.sight, self.scope.room()))
    }

    /// The users who may be in the scope.
    fn candidates<'a>(
        &'a self,
        users: &'a HashMap<UserId, WatchedRecord>,
    ) -> Box<dyn Iterator<Item = (&'a UserId, &'a WatchedRecord)> + 'a> {
        match &self.scope {
            Scope::Users(named) => Box::new(named.iter().filter_map(|user| users.get_key_value(user))),
            _ => Box::new(users.iter()),
        }
    }
}

impl Group {
    /// Notes what to tell of a user whose record, or whose place in the tree, has changed.
    fn compare(&mut self, user: &UserId, before: (&Space, Option<&WatchedRecord>), after: (&Space, &WatchedRecord)) {
        if self.audience.counts {
            self.counts = None;
            return;
        }
        let was = before.1.and_then(|watched| self.audience.entry(before.0, user, watched));
        let is = self.audience.entry(after.0, user, after.1);
        if is != was {
            self.pending.insert(user.clone(), is.unwrap_or_else(|| after.1.removed(user, self.audience.sight)));
        }
    }

    fn send_diff(&mut self) {
        let mut entries = std::mem::take(&mut self.pending).into_values();
        while let Some(first) = entries.next() {
            let mut users = first.to_string();
            while users.len() < DIFF_FRAME_BYTES
                && let Some(entry) = entries.next()
            {
                users.extend([",", &entry]);
            }
            let users: Arc<str> = users.into();
            self.watchers.iter().for_each(|(_, watcher)| watcher.sender.send(Body::Diff(users.clone())));
        }
    }

    fn send_counts(&mut self, now: Time, count: impl Fn(&Audience) -> Counts) {
        for (_, Watcher { sender, counted }) in &mut self.watchers {
            if counted.as_ref().is_none_or(|(at, _)| *at + COUNTS_EVERY <= now) {
                let shown = || count(&self.audience).shown(self.audience.sight);
                let serialise = || serde_json::to_string(&shown()).unwrap_or_default().into();
                let counts = self.counts.get_or_insert_with(serialise);
                if counted.as_ref().is_none_or(|(_, told)| told != counts) {
                    sender.send(Body::Counts(counts.clone()));
                    *counted = Some((now, counts.clone()));
                }
            }
        }
    }
}

impl Board {
    pub fn new(space: Arc<Space>, recent_window: Duration) -> Self {
        let (users, groups, by_audience, by_topic) = Default::default();
        Self { space, recent_window, visitors: 0, users, groups, by_audience, by_topic }
    }

    pub fn online(&self) -> impl Iterator<Item = &UserId> {
        self.users.iter().filter(|(_, watched)| watched.record.is_online()).map(|(user, _)| user)
    }

    pub fn is_counting(&self) -> bool {
        self.groups.iter().any(|(_, group)| group.audience.counts)
    }

    pub fn note_visitors(&mut self, online: usize) {
        if std::mem::replace(&mut self.visitors, online) != online {
            self.groups.iter_mut().for_each(|(_, group)| group.counts = None);
        }
    }

    /// Takes in a record, unless a later one is known.
    pub fn note(&mut self, user: UserId, record: Arc<Record>) {
        let before = self.users.get(&user);
        if before.is_some_and(|before| before.record.version >= record.version) {
            return;
        }
        let after = WatchedRecord::new(record);
        let rooms = before.into_iter().chain([&after]).flat_map(|watched| watched.record.rooms());
        let topics = rooms.cloned().map(Topic::Room).chain([Topic::Anyone, Topic::User(user.clone())]);
        let concerned: BTreeSet<usize> =
            topics.filter_map(|topic| self.by_topic.get(&topic)).flatten().copied().collect();
        for group in concerned {
            self.groups[group].compare(&user, (&self.space, before), (&self.space, &after));
        }
        self.users.insert(user, after);
    }

    /// Moves users into and out of departments' scopes as a new tree has them.
    pub fn note_space(&mut self, space: Arc<Space>) {
        let before = std::mem::replace(&mut self.space, space);
        let moved = before.departments != self.space.departments;
        for (_, group) in
            self.groups.iter_mut().filter(|(_, group)| moved && matches!(group.audience.scope, Scope::Department(_)))
        {
            for (user, watched) in &self.users {
                group.compare(user, (&before, Some(watched)), (&self.space, watched));
            }
        }
    }

    /// Sends the snapshot, or the first counts. `named` has a record for each user that the scope names.
    pub fn add(
        &mut self,
        audience: Audience,
        sender: WatchSender,
        named: Vec<(UserId, Arc<Record>)>,
        now: Time,
    ) -> WatcherId {
        for (user, record) in named {
            // A user who is not on the board is dormant, and no watcher has named them.
            self.users.entry(user).or_insert_with(|| WatchedRecord::new(record));
        }
        if !audience.counts {
            let entries = audience
                .candidates(&self.users)
                .filter_map(|(user, watched)| audience.entry(&self.space, user, watched));
            sender.send(Body::Snapshot(entries.collect()));
        }
        let group = *self.by_audience.entry(audience).or_insert_with_key(|audience| {
            let group =
                Group { audience: audience.clone(), watchers: Slab::new(), pending: HashMap::new(), counts: None };
            let group = self.groups.insert(group);
            audience.topics().into_iter().for_each(|topic| _ = self.by_topic.entry(topic).or_default().insert(group));
            group
        });
        let watcher = self.groups[group].watchers.insert(Watcher { sender, counted: None });
        if self.groups[group].audience.counts {
            self.send_counts(group, now);
        }
        WatcherId { group, watcher }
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
        }
    }

    /// Sends each audience what it has not been told. Returns whether any counts are watched, which time alone changes.
    pub fn flush(&mut self, now: Time) -> bool {
        self.groups.iter_mut().for_each(|(_, group)| group.send_diff());
        let counting: Vec<usize> =
            self.groups.iter().filter(|(_, group)| group.audience.counts).map(|(key, _)| key).collect();
        counting.iter().for_each(|group| self.send_counts(*group, now));
        !counting.is_empty()
    }

    fn send_counts(&mut self, group: usize, now: Time) {
        let Self { space, users, groups, visitors, .. } = self;
        let since = now - self.recent_window;
        groups[group].send_counts(now, |audience| {
            let included =
                audience.candidates(users).filter(|(user, watched)| audience.includes(space, user, &watched.record));
            let counts = Counts::of(included.map(|(_, watched)| &*watched.record), audience.sight, since);
            Counts { visitors: if audience.scope.room().is_none() { *visitors } else { 0 }, ..counts }
        });
    }

    /// Drops the users who no longer count as `recent`, unless a watcher names them.
    pub fn age(&mut self, now: Time) {
        let mut recent = false;
        self.users.retain(|user, WatchedRecord { record, .. }| {
            let lately = record.changed_at + self.recent_window.max(Duration::from_secs(60)) > now;
            recent |= record.state(Sight::Public) == State::Offline;
            lately || !record.is_dormant() || self.by_topic.contains_key(&Topic::User(user.clone()))
        });
        for (_, group) in self.groups.iter_mut().filter(|(_, group)| recent && group.audience.scope.room().is_none()) {
            group.counts = None;
        }
    }
}
