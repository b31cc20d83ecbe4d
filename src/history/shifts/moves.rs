//! Takes a user's shifts along when their department or position changes.
//!
//! Shifts that are over stay where they were, as hours do. But a rota is often imported before its people have a
//! department, so past shifts that have none get the user's first.

use std::collections::{BTreeMap, btree_map::Entry};

use rollcall_entity::shift::{self, Column};
use sea_orm::ConnectionTrait;

use super::{
    changes::is_locked,
    table::{shift_model, shift_of},
};
use crate::{
    clock::Clock,
    directory::{Key, Unit},
    history::{
        db::{error::Result, per_user::rows_from, sql::upsert, values::key_of},
        directory::spaces::stored_space,
    },
    shifts::LONGEST_SHIFT,
};

/// Where each user belonged, and where they belong now.
#[derive(Default)]
pub struct Moves(BTreeMap<Key, [Unit; 2]>);

impl Moves {
    pub fn note(&mut self, key: &Key, from: Unit, to: Unit) {
        if from != to {
            self.0.insert(key.clone(), [from, to]);
        }
    }

    /// It makes no query if nobody has moved.
    pub async fn apply(self, db: &impl ConnectionTrait) -> Result<()> {
        let now = Clock::wall();
        let wanted = self.0.iter().map(|(key, [from, to])| {
            let is_first = from.department.is_none() && to.department.is_some()
                || from.position.is_none() && to.position.is_some();
            (&*key.space, &*key.user, if is_first { 0 } else { (now - LONGEST_SHIFT).0 })
        });
        let by_user = [Column::Space, Column::User, Column::StartedAt];
        let (mut spaces, mut moved) = (BTreeMap::new(), BTreeMap::new());
        for row in rows_from::<shift::Entity>(db, by_user, &Vec::from_iter(wanted)).await? {
            let (key, mut shift) = (key_of(&row.space, &row.user), shift_of(&row)?);
            let space = match spaces.entry(key.space.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(stored_space(db, &key.space).await?),
            };
            if space.as_ref().is_some_and(|space| is_locked(space, &shift)) {
                continue;
            }
            let ([from, to], is_over) = (&self.0[&key], shift.times.end <= now);
            follow(&mut shift.unit.department, [&from.department, &to.department], is_over);
            follow(&mut shift.unit.position, [&from.position, &to.position], is_over);
            let model = shift_model(&key.space, &shift);
            moved.extend((model != row).then_some(((key, row.started_at), model)));
        }
        upsert::<shift::Entity>(db, moved.into_values().collect()).await
    }
}

/// A value that differs from the user's was given by an import, and stays.
fn follow<T: Clone + PartialEq>(value: &mut Option<T>, [from, to]: [&Option<T>; 2], is_over: bool) {
    if value == from && (!is_over || from.is_none()) {
        value.clone_from(to);
    }
}
