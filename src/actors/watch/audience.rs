//! What a watcher asks for and may see, and which changes can concern them.

use crate::{
    directory::{DepartmentId, RoomId, Space, UserId},
    presence::{Fields, Record, Scope, Sight},
};

/// Watchers with equal audiences get the same frames, except that an invisible user sees themselves.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Audience {
    pub scope: Scope,
    pub sight: Sight,
    pub counts: bool,
    /// `None` for all of them.
    pub fields: Option<Fields>,
}

/// Finds the audiences that a change may concern, without trying them all.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Anyone,
    User(UserId),
    Department(DepartmentId),
    Room(RoomId),
}

impl Audience {
    /// Whether an entry's `sessions` is a list, and not a number.
    pub(super) fn lists_sessions(&self) -> bool {
        self.scope.room().is_some() && self.fields.as_ref().is_some_and(Fields::has_sessions)
    }

    pub(super) fn topics(&self) -> Vec<Topic> {
        match &self.scope {
            Scope::All => vec![Topic::Anyone],
            Scope::Users(users) => users.iter().cloned().map(Topic::User).collect(),
            Scope::Department(top) => vec![Topic::Department(top.clone())],
            Scope::Room(room) => vec![Topic::Room(room.clone())],
        }
    }
}

impl Topic {
    pub fn of(space: &Space, user: &UserId, record: &Record) -> Vec<Self> {
        let departments = record.profile.department().into_iter().flat_map(|department| space.lineage(department));
        let places = departments.cloned().map(Self::Department).chain(record.rooms().cloned().map(Self::Room));
        places.chain([Self::Anyone, Self::User(user.clone())]).collect()
    }
}
