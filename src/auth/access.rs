//! A caller whose credential has been accepted.

use std::{net::IpAddr, sync::Arc};

use super::caller::{Caller, Credential};
use crate::directory::{Actor, ActorKind, Key, Profile, Space, Text, UserId};

/// Each service then checks whether they may do what it does.
#[derive(Clone)]
pub struct Access {
    pub caller: Caller,
    /// What their token says about them.
    pub claims: Profile,
    /// The space that they act in.
    pub space: Arc<Space>,
    /// The client's address, if this is for a request.
    pub ip: Option<IpAddr>,
}

impl Access {
    pub fn actor(&self) -> Actor {
        let (kind, id) = match &self.caller.credential {
            Credential::Token(_) => (ActorKind::User, self.caller.user.as_ref().map(UserId::to_string)),
            Credential::Key(key) => (ActorKind::Key, Some(key.id.to_string())),
            Credential::ApiKey => (ActorKind::ApiKey, None),
        };
        let name = self.caller.key().map(|key| &key.name).or(self.claims.name()).map(Text::to_string);
        Actor { kind, id, name, ip: self.ip }
    }

    pub fn key(&self, user: UserId) -> Key {
        Key { space: self.space.id.clone(), user }
    }
}
