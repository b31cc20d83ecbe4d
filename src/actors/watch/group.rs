//! The watchers of one audience: what they have been told, and when they are told more.
//!
//! A change that follows a quiet moment is sent at once. While changes keep coming, the pause between diffs grows, so
//! that more of them share a frame.
//!
//! An invisible user sees themselves as they are. They stay in the group, and only their own entry is swapped for them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use slab::Slab;

use super::{
    audience::Audience,
    outbox::{Body, WatchSender},
    presences::Presences,
};
use crate::{directory::UserId, time::Time};

const COUNTS_EVERY: Duration = Duration::from_secs(1);
/// Counts that have changed are taken no more often than this, whether or not a watcher is due to get them.
const RECOUNT_AFTER: Duration = Duration::from_millis(100);
/// Some clients refuse frames above 1 MiB.
const DIFF_FRAME_BYTES: usize = 512 << 10;

/// A diff that is due within this time of the end of a pause doubles the next pause.
const QUIET_AFTER: Duration = Duration::from_millis(10);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const BUSY_PAUSE: Duration = Duration::from_millis(100);
/// Short enough for a cursor to move smoothly.
const BUSY_PAUSE_IN_A_ROOM: Duration = Duration::from_millis(40);
/// A diff costs a write for each watcher, so a busy crowd gets about 2,000 frames a second in all.
const PAUSE_PER_WATCHER: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(300);

pub struct Group {
    pub audience: Audience,
    pub watchers: Slab<Watcher>,
    /// Each user's entry, as the watchers have it or will with the next diff.
    shown: HashMap<UserId, Arc<str>>,
    /// The users whose entries may no longer be those in `shown`.
    changed: HashSet<UserId>,
    diff: HashMap<UserId, Arc<str>>,
    /// As `shown` and `diff`, for the entries that invisible users get of themselves in place of those.
    own: HashMap<UserId, Arc<str>>,
    own_diff: HashMap<UserId, Arc<str>>,
    /// The latest counts, unless a change has outdated them.
    counts: Option<Arc<str>>,
    pause: Duration,
    /// Nothing is sent before this time.
    pub paused_until: Time,
}

pub struct Watcher {
    pub sender: WatchSender,
    /// The counts that were last sent, and when.
    counted: Option<(Time, Arc<str>)>,
}

impl Group {
    pub fn new(audience: Audience, presences: &mut Presences) -> Self {
        let (watchers, shown, changed, diff, own, own_diff, counts, pause, paused_until) = Default::default();
        let mut group = Self { audience, watchers, shown, changed, diff, own, own_diff, counts, pause, paused_until };
        group.note_everyone(presences);
        group.compare(presences);
        (group.diff, group.own_diff) = Default::default();
        group
    }

    /// The user's entry may have changed, and so may the counts.
    pub fn note(&mut self, user: &UserId) {
        if self.audience.counts {
            self.counts = None;
        } else {
            self.changed.insert(user.clone());
        }
    }

    pub fn note_everyone(&mut self, presences: &mut Presences) {
        if self.audience.counts {
            self.counts = None;
        } else {
            let told_of = self.shown.keys().chain(self.own.keys()).cloned();
            self.changed.extend(presences.users_in(&self.audience.scope).into_iter().chain(told_of));
        }
    }

    /// Sends the new watcher a snapshot, or the first counts. Returns their place in `watchers`.
    pub fn add(&mut self, sender: WatchSender, presences: &mut Presences, now: Time) -> usize {
        if !self.audience.counts {
            self.compare(presences);
            let own = sender.recipient().user.as_ref().and_then(|user| self.own.get_key_value(user));
            sender.send(Body::Snapshot(entries_with(&self.shown, own).cloned().collect()));
        }
        let watcher = self.watchers.insert(Watcher { sender, counted: None });
        if self.audience.counts {
            self.send_counts(presences, now);
        }
        watcher
    }

    /// Sends what is due, and begins a pause. Returns whether more is left to send after that.
    pub fn flush(&mut self, presences: &mut Presences, now: Time) -> bool {
        if self.audience.counts {
            self.paused_until = now + RECOUNT_AFTER;
            return self.send_counts(presences, now);
        }
        self.compare(presences);
        if !self.diff.is_empty() || !self.own_diff.is_empty() {
            self.send_diff();
            let for_crowd = LONGEST_PAUSE.min(PAUSE_PER_WATCHER * self.watchers.len() as u32);
            let is_busy = now < self.paused_until + QUIET_AFTER.max(for_crowd);
            let most = if self.audience.scope.room().is_some() { BUSY_PAUSE_IN_A_ROOM } else { BUSY_PAUSE };
            self.pause = if is_busy { (self.pause * 2).min(most).max(for_crowd) } else { FIRST_PAUSE };
            self.paused_until = now + self.pause;
        }
        false
    }

    fn compare(&mut self, presences: &mut Presences) {
        for user in std::mem::take(&mut self.changed) {
            let own_before = self.own.get(&user).or_else(|| self.shown.get(&user)).cloned();
            let told = match presences.entry(&self.audience, &user) {
                Some(entry) => {
                    Some(entry.clone()).filter(|new| self.shown.insert(user.clone(), entry).as_ref() != Some(new))
                }
                None => self.shown.remove(&user).map(|_| presences.removal(&self.audience, &user)),
            };
            self.diff.extend(told.map(|entry| (user.clone(), entry)));
            self.compare_own(presences, user, own_before);
        }
    }

    /// `before` is the entry that the user had of themselves.
    fn compare_own(&mut self, presences: &mut Presences, user: UserId, before: Option<Arc<str>>) {
        let is_or_was_hidden = match presences.own_entry(&self.audience, &user) {
            Some(entry) => {
                self.own.insert(user.clone(), entry);
                true
            }
            None => self.own.remove(&user).is_some() || self.own_diff.contains_key(&user),
        };
        if !is_or_was_hidden {
            return;
        }
        let after = self.own.get(&user).or_else(|| self.shown.get(&user)).cloned();
        // What the others are about to be told must not reach the user, even if nothing has changed for them.
        if after != before || self.diff.contains_key(&user) {
            let entry = after.unwrap_or_else(|| presences.own_removal(&self.audience, &user));
            self.own_diff.insert(user, entry);
        }
    }

    fn send_diff(&mut self) {
        let (diff, own_diff) = (std::mem::take(&mut self.diff), std::mem::take(&mut self.own_diff));
        let shared = diff_bodies(diff.values());
        for (_, Watcher { sender, .. }) in &self.watchers {
            let own = sender.recipient().user.as_ref().and_then(|user| own_diff.get_key_value(user));
            let bodies = own.map(|own| diff_bodies(entries_with(&diff, Some(own))));
            bodies.as_ref().unwrap_or(&shared).iter().for_each(|users| sender.send(Body::Diff(users.clone())));
        }
    }

    /// Returns whether any watcher has older counts, and is not due to get new ones yet.
    fn send_counts(&mut self, presences: &mut Presences, now: Time) -> bool {
        let counts = self.counts.get_or_insert_with(|| {
            let counts = presences.counts(&self.audience, now).shown(self.audience.sight);
            serde_json::to_string(&counts).unwrap_or_default().into()
        });
        let mut any_waits = false;
        for (_, Watcher { sender, counted }) in &mut self.watchers {
            match counted {
                Some((_, told)) if told == counts => {}
                Some((at, _)) if now < *at + COUNTS_EVERY => any_waits = true,
                _ => {
                    sender.send(Body::Counts(counts.clone()));
                    *counted = Some((now, counts.clone()));
                }
            }
        }
        any_waits
    }
}

/// The shared entries, with one user's own in place of theirs.
fn entries_with<'a>(
    shared: &'a HashMap<UserId, Arc<str>>,
    own: Option<(&'a UserId, &'a Arc<str>)>,
) -> impl Iterator<Item = &'a Arc<str>> {
    let others = shared.iter().filter(move |(user, _)| own.is_none_or(|(own, _)| own != *user));
    others.chain(own).map(|(_, entry)| entry)
}

/// Joins entries with commas, into as many frames' bodies as they need.
fn diff_bodies<'a>(mut entries: impl Iterator<Item = &'a Arc<str>>) -> Vec<Arc<str>> {
    let mut bodies = Vec::new();
    while let Some(first) = entries.next() {
        let mut users = first.to_string();
        while users.len() < DIFF_FRAME_BYTES
            && let Some(entry) = entries.next()
        {
            users.extend([",", entry]);
        }
        bodies.push(users.into());
    }
    bodies
}
