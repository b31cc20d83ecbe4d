//! A caller whose credential has been accepted.

use std::sync::Arc;

use super::caller::Caller;
use crate::directory::{Key, Profile, Space, UserId};

/// Each service then checks whether they may do what it does.
#[derive(Clone)]
pub struct Access {
    pub caller: Caller,
    /// What their token says about them.
    pub claims: Profile,
    /// The space that they act in.
    pub space: Arc<Space>,
}

impl Access {
    pub fn key(&self, user: UserId) -> Key {
        Key { space: self.space.id.clone(), user }
    }
}
