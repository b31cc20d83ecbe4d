//! What a hub knows of its space, as each audience would see it.
//!
//! It has the users in the scopes that are watched, and whoever has changed since the hub started.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::json;

use super::{audience::Audience, expiries::Expiries};
use crate::{
    directory::{Space, UserId},
    presence::{
        Counts, Fields, Record, Scope, SessionInRoom, ShownPresence, Sight, State, UserMetas,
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
    pub expiries: Expiries,
    /// The time as of which entries are made.
    pub now: Time,
    roster: Roster,
    recent_window: Duration,
    /// Each user's entries, which many audiences may share.
    entries: HashMap<UserId, Vec<(View, Arc<str>)>>,
}

impl Presences {
    pub fn new(space: Arc<Space>, recent_window: Duration) -> Self {
        let (roster, metas, entries) = (Roster::new(recent_window), HashMap::new(), HashMap::new());
        let (expiries, now) = Default::default();
        Self { space, visitors: 0, metas, expiries, now, roster, recent_window, entries }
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
        self.entry_as_seen(audience.sight, audience, user)
    }

    /// The entry that a user who is hidden from the audience sees of themselves.
    pub fn own_entry(&mut self, audience: &Audience, user: &UserId) -> Option<Arc<str>> {
        self.roster.record(user).filter(|record| record.is_hidden(audience.sight))?;
        self.entry_as_seen(Sight::Full, audience, user)
    }

    /// `sight` decides whether an invisible user is seen. Which fields a guest gets is still up to the audience.
    fn entry_as_seen(&mut self, sight: Sight, audience: &Audience, user: &UserId) -> Option<Arc<str>> {
        let (record, Audience { scope, fields, .. }) = (self.roster.record(user)?, audience);
        let is_shown = matches!(scope, Scope::Users(_)) || record.state(sight) != State::Offline;
        if !is_shown || !scope.includes(user, record, |department, top| self.space.is_within(department, top)) {
            return None;
        }
        let Some(room) = scope.room() else { return self.plain_entry(sight, fields, user) };
        let (metas, now) = (self.metas.get(user).and_then(|metas| metas.in_room(room)), self.now);
        let expiries = metas.into_iter().flatten().filter_map(|(_, set)| set.meta.as_ref()?.next_expiry(now));
        self.expiries.set(user, room, expiries.min());
        let presence = record.presence_in(user, sight, room, metas, now).shown(audience.sight);
        let sessions = audience.lists_sessions().then(|| record.sessions_shown_in(sight, room, metas, now));
        Some(serialised(&presence, fields, sessions.as_deref()))
    }

    /// The entry for a user who has left the audience's scope.
    pub fn removal(&mut self, audience: &Audience, user: &UserId) -> Arc<str> {
        self.removal_as_seen(audience.sight, audience, user)
    }

    /// As `removal`, for the user themselves.
    pub fn own_removal(&mut self, audience: &Audience, user: &UserId) -> Arc<str> {
        self.removal_as_seen(Sight::Full, audience, user)
    }

    fn removal_as_seen(&mut self, sight: Sight, audience: &Audience, user: &UserId) -> Arc<str> {
        let entry = match audience.scope {
            Scope::Room(_) => self.roster.record(user).map(|record| {
                let sessions = audience.lists_sessions().then_some(&[][..]);
                serialised(&record.presence(user, sight).shown(audience.sight), &audience.fields, sessions)
            }),
            _ => self.plain_entry(sight, &audience.fields, user),
        };
        let entry = entry.unwrap_or_else(|| json!({"user": user}).to_string().into());
        format!(r#"{},"removed":true}}"#, &entry[..entry.len() - 1]).into()
    }

    fn plain_entry(&mut self, sight: Sight, fields: &Option<Fields>, user: &UserId) -> Option<Arc<str>> {
        let (record, view) = (self.roster.record(user)?, (sight, fields.clone()));
        let entries = self.entries.entry(user.clone()).or_default();
        if let Some((_, entry)) = entries.iter().find(|(made_for, _)| *made_for == view) {
            return Some(entry.clone());
        }
        let entry = serialised(&record.presence(user, sight).shown(sight), fields, None);
        entries.reserve_exact(1);
        entries.push((view, entry.clone()));
        Some(entry)
    }
}

fn serialised(presence: &ShownPresence, fields: &Option<Fields>, sessions: Option<&[SessionInRoom]>) -> Arc<str> {
    let whole = serde_json::to_string(presence).unwrap_or_default();
    fields.as_ref().map_or_else(|| whole.as_str().into(), |fields| fields.of(&whole, sessions).into())
}
