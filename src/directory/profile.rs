//! A user's name, department, position and abilities, and which source wins when they disagree.
//!
//! A value comes either from a token's claims or from an admin. An admin's value wins over any token, and a newer token
//! wins over an older one.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    ids::{DepartmentId, PositionId, Text},
    work::{Abilities, Capacity, Skills},
};
use crate::time::Time;

/// A token's date that is further ahead than this is wrong. It leaves room for clocks that differ.
const PLAUSIBLY_AHEAD: Duration = Duration::from_secs(60);

/// One value of a profile, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact<T> {
    pub value: T,
    /// Orders the tokens that claim a value: a newer token has a higher number, normally its `iat` in milliseconds.
    /// `None` if an admin set the value.
    pub issued: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: Option<Fact<Text>>,
    pub department: Option<Fact<DepartmentId>>,
    pub position: Option<Fact<PositionId>>,
    /// Only an admin sets these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abilities: Option<Arc<Abilities>>,
}

impl Profile {
    pub fn name(&self) -> Option<&Text> {
        self.name.as_ref().map(|fact| &fact.value)
    }

    pub fn department(&self) -> Option<&DepartmentId> {
        self.department.as_ref().map(|fact| &fact.value)
    }

    pub fn position(&self) -> Option<&PositionId> {
        self.position.as_ref().map(|fact| &fact.value)
    }

    pub fn skills(&self) -> &Skills {
        self.abilities.as_ref().map_or(Skills::NONE, |abilities| &abilities.skills)
    }

    pub fn capacity(&self) -> &Capacity {
        self.abilities.as_ref().map_or(Capacity::NONE, |abilities| &abilities.capacity)
    }

    /// Merges in the values of `claims` that came from tokens. Each fills an empty field or replaces a value from a
    /// token that is no newer. It never replaces a value that an admin set.
    ///
    /// Release 0.1 accepted tokens that were dated in the future. Any token replaces what those left.
    pub fn absorb(&mut self, claims: &Self, now: Time) {
        absorb(&mut self.name, &claims.name, now);
        absorb(&mut self.department, &claims.department, now);
        absorb(&mut self.position, &claims.position, now);
    }
}

fn absorb<T: Clone>(existing: &mut Option<Fact<T>>, claim: &Option<Fact<T>>, now: Time) {
    let Some(Fact { issued: Some(claimed), .. }) = claim else { return };
    let gives_way = |issued| issued <= *claimed || Time(issued) > now + PLAUSIBLY_AHEAD;
    if existing.as_ref().is_none_or(|existing| existing.issued.is_some_and(gives_way)) {
        existing.clone_from(claim);
    }
}

/// The department and the position that something counts under. Its JSON form is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

impl Unit {
    /// For ids that are known to be valid. An empty one stands for none.
    pub fn stored(department: Option<&str>, position: Option<&str>) -> Self {
        Self {
            department: department.filter(|id| !id.is_empty()).map(DepartmentId::stored),
            position: position.filter(|id| !id.is_empty()).map(PositionId::stored),
        }
    }
}
