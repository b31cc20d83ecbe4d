//! Who a user is, and whose word counts when tokens and the directory disagree.

use serde::{Deserialize, Serialize};

use super::ids::{DepartmentId, PositionId, Text};

/// One value of a profile, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact<T> {
    pub value: T,
    /// Orders the tokens that claim a value, the oldest lowest. `None` if an admin set it.
    pub issued: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: Option<Fact<Text>>,
    pub department: Option<Fact<DepartmentId>>,
    pub position: Option<Fact<PositionId>>,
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

    /// Takes from `claims` the values that came from tokens: they fill blanks, and replace those of older tokens.
    pub fn absorb(&mut self, claims: &Self) {
        absorb(&mut self.name, &claims.name);
        absorb(&mut self.department, &claims.department);
        absorb(&mut self.position, &claims.position);
    }
}

fn absorb<T: Clone>(held: &mut Option<Fact<T>>, claim: &Option<Fact<T>>) {
    let Some(Fact { issued: Some(claimed), .. }) = claim else { return };
    if held.as_ref().is_none_or(|held| held.issued.is_some_and(|issued| issued <= *claimed)) {
        held.clone_from(claim);
    }
}
