//! What a hub knows of its space, as each audience would see it.
//!
//! It has the users in the scopes that are watched, and whoever has changed since the hub started.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::json;

use super::audience::Audience;
use crate::{
    directory::{Space, UserId},
    presence::{
        Counts, Fields, Record, Scope, Sight, State, UserMetas,
        roster::{Roster, Selection},
    },
    time::Time,
};

/// All that decides a user's entry outside a room.
type View = (Sight, Option<Fields>);

pub struct Presences {
    pub space: Arc<Space>,
    pub visitors: usize,
    pub metas: HashMap<UserId, UserMetas>,
    roster: Roster,
    recent_window: Duration,
    /// Each user's entries, which many audiences may share.
    entries: HashMap<UserId, Vec<(View, Arc<str>)>>,
}

impl Presences {
    pub fn new(space: Arc<Space>, recent_window: Duration) -> Self {
        let (roster, metas, entries) = (Roster::new(recent_window), HashMap::new(), HashMap::new());
        Self { space, visitors: 0, metas, roster, recent_window, entries }
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    pub fn note(&mut self, user: &UserId, record: Arc<Record>) {
        self.entries.remove(user);
        self.roster.note(user, record);
    }

    /// Drops the users who count for nothing any more, unless they are `named`. Returns whether `recent` has changed.
    pub fn age(&mut self, now: Time, named: impl Fn(&UserId) -> bool) -> bool {
        let changed = self.roster.advance_to(now);
        for user in self.roster.drop_dormant(now, named) {
            self.entries.remove(&user);
            self.metas.remove(&user);
        }
        changed
    }

    /// The users in a scope, online or not.
    pub fn users_in(&mut self, scope: &Scope) -> Vec<UserId> {
        match scope {
            Scope::Users(named) => named.iter().cloned().collect(),
            _ => self.roster.members(&self.space, Selection::of(scope)).into_iter().map(|(user, _)| user).collect(),
        }
    }

    pub fn counts(&mut self, Audience { scope, sight, .. }: &Audience, now: Time) -> Counts {
        let counts = match scope {
            Scope::Users(named) => {
                let records = named.iter().filter_map(|user| self.roster.record(user));
                Counts::of(records.map(|record| &**record), *sight, now - self.recent_window)
            }
            _ => self.roster.counts(&self.space, Selection::of(scope), *sight),
        };
        Counts { visitors: if scope.room().is_none() { self.visitors } else { 0 }, ..counts }
    }

    /// The user's entry in the audience's roster, if they have one. Users who were named have one even offline.
    pub fn entry(&mut self, audience: &Audience, user: &UserId) -> Option<Arc<str>> {
        let (record, Audience { scope, sight, fields, .. }) = (self.roster.record(user)?, audience);
        let is_shown = matches!(scope, Scope::Users(_)) || record.state(*sight) != State::Offline;
        if !is_shown || !scope.includes(user, record, |department, top| self.space.is_within(department, top)) {
            return None;
        }
        let Some(room) = scope.room() else { return self.plain_entry(audience, user) };
        let metas = self.metas.get(user).and_then(|metas| metas.in_room(room));
        Some(serialised(&record.presence_in(user, *sight, room, metas).shown(*sight), fields.as_ref()))
    }

    /// The entry for a user who has left the audience's scope.
    pub fn removal(&mut self, audience: &Audience, user: &UserId) -> Arc<str> {
        let entry = self.plain_entry(audience, user).unwrap_or_else(|| json!({"user": user}).to_string().into());
        format!(r#"{},"removed":true}}"#, &entry[..entry.len() - 1]).into()
    }

    fn plain_entry(&mut self, Audience { sight, own, fields, .. }: &Audience, user: &UserId) -> Option<Arc<str>> {
        let sight = if own.as_ref() == Some(user) { &Sight::Full } else { sight };
        let (record, view) = (self.roster.record(user)?, (*sight, fields.clone()));
        let entries = self.entries.entry(user.clone()).or_default();
        if let Some((_, entry)) = entries.iter().find(|(made_for, _)| *made_for == view) {
            return Some(entry.clone());
        }
        let entry = serialised(&record.presence(user, *sight).shown(*sight), fields.as_ref());
        entries.reserve_exact(1);
        entries.push((view, entry.clone()));
        Some(entry)
    }
}

fn serialised(presence: &impl serde::Serialize, fields: Option<&Fields>) -> Arc<str> {
    let whole = serde_json::to_string(presence).unwrap_or_default();
    fields.map_or_else(|| whole.as_str().into(), |fields| fields.of(&whole).into())
}
