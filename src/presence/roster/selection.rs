//! Whom a question is about.

use crate::{
    directory::{DepartmentId, PositionId, RoomId, Space, UserId},
    presence::{record::Record, scope::Scope},
};

/// The users who meet every condition that is set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    pub user: Option<&'a UserId>,
    /// With the departments below it.
    pub department: Option<&'a DepartmentId>,
    pub position: Option<&'a PositionId>,
    pub room: Option<&'a RoomId>,
}

impl<'a> Selection<'a> {
    /// For a scope that names users, it selects everyone.
    pub fn of(scope: &'a Scope) -> Self {
        let department = if let Scope::Department(top) = scope { Some(top) } else { None };
        Self { department, room: scope.room(), ..Self::default() }
    }

    pub fn includes(&self, space: &Space, user: &UserId, record: &Record) -> bool {
        self.user.is_none_or(|wanted| wanted == user)
            && self.department.is_none_or(|top| space.is_within(record.profile.department(), top))
            && self.position.is_none_or(|wanted| record.profile.position() == Some(wanted))
            && self.room.is_none_or(|room| record.is_in(room))
    }
}
