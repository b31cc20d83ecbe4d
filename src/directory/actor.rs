//! Who made a change, as the audit trail names them.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::UserId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActorKind {
    User,
    Key,
    ApiKey,
    Command,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Actor {
    pub kind: ActorKind,
    /// The user's or the key's id, or the command's name. Null for the API key.
    pub id: Option<String>,
    /// From the token or the key. Someone who only uses the console is not in the directory.
    #[serde(skip)]
    pub name: Option<String>,
    #[serde(skip)]
    pub ip: Option<IpAddr>,
}

impl Actor {
    pub fn command(name: &str) -> Self {
        Self { kind: ActorKind::Command, id: Some(name.into()), name: None, ip: None }
    }

    pub fn user(&self) -> Option<UserId> {
        self.id.as_deref().filter(|_| self.kind == ActorKind::User).map(UserId::stored)
    }
}
