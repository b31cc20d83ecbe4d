//! The role that a token gives its holder.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Guest,
    #[default]
    Member,
    Viewer,
    Auditor,
    Supervisor,
    Admin,
}

impl Role {
    /// Where a provider's groups give a user several roles, the highest counts.
    pub fn rank(self) -> usize {
        let rising = [Self::Guest, Self::Viewer, Self::Member, Self::Auditor, Self::Supervisor, Self::Admin];
        rising.iter().position(|role| *role == self).unwrap_or_default()
    }

    pub fn is_member(&self) -> bool {
        *self == Self::Member
    }
}
