//! A set of users to watch or to notify.

use std::{collections::BTreeSet, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::directory::{DepartmentId, InvalidId, RoomId, UserId};

const USERS_PER_SCOPE: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub enum Scope {
    All,
    Users(Arc<BTreeSet<UserId>>),
    /// A department and the departments below it.
    Department(DepartmentId),
    Room(RoomId),
}

impl Scope {
    pub fn room(&self) -> Option<&RoomId> {
        if let Self::Room(room) = self { Some(room) } else { None }
    }

    /// Whether the user is in the scope, online or not. `is_within(department, top)` must return whether `department`
    /// is `top` or lies below it.
    pub fn includes(
        &self,
        user: &UserId,
        record: &Record,
        is_within: impl Fn(Option<&DepartmentId>, &DepartmentId) -> bool,
    ) -> bool {
        match self {
            Self::All => true,
            Self::Users(users) => users.contains(user),
            Self::Department(top) => is_within(record.profile.department(), top),
            Self::Room(room) => record.is_in(room),
        }
    }
}

/// The JSON form of a [`Scope`]. Exactly one field must be set.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Written {
    all: Option<bool>,
    users: Option<Arc<BTreeSet<UserId>>>,
    department: Option<DepartmentId>,
    room: Option<RoomId>,
}

impl TryFrom<Written> for Scope {
    type Error = String;

    fn try_from(Written { all, users, department, room }: Written) -> Result<Self, String> {
        match (all, users, department, room) {
            (Some(true), None, None, None) => Ok(Self::All),
            (None, Some(users), None, None) if users.len() <= USERS_PER_SCOPE => Ok(Self::Users(users)),
            (None, Some(_), None, None) => Err(format!("a scope may name {USERS_PER_SCOPE} users at most")),
            (None, None, Some(department), None) => Ok(Self::Department(department)),
            (None, None, None, Some(room)) => Ok(Self::Room(room)),
            _ => Err("a scope has exactly one of `all: true`, `users`, `department` and `room`".into()),
        }
    }
}

impl From<Scope> for Written {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::All => Self { all: Some(true), ..Self::default() },
            Scope::Users(users) => Self { users: Some(users), ..Self::default() },
            Scope::Department(department) => Self { department: Some(department), ..Self::default() },
            Scope::Room(room) => Self { room: Some(room), ..Self::default() },
        }
    }
}

/// Reads `all`, `users:a,b`, `department:id` or `room:name`.
impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = |error: InvalidId| error.to_string();
        match text.split_once(':') {
            None if text == "all" => Ok(Self::All),
            Some(("users", users)) => {
                let users = users.split(',').map(str::parse).collect::<Result<_, _>>().map_err(invalid)?;
                Written { users: Some(Arc::new(users)), ..Written::default() }.try_into()
            }
            Some(("department", id)) => id.parse().map(Self::Department).map_err(invalid),
            Some(("room", name)) => name.parse().map(Self::Room).map_err(invalid),
            _ => Err("expected `all`, `users:a,b`, `department:id` or `room:name`".into()),
        }
    }
}
