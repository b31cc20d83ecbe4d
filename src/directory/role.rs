//! The role that a token gives its holder.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Guest,
    #[default]
    Member,
    Viewer,
    Supervisor,
    Admin,
}

impl Role {
    pub fn is_member(&self) -> bool {
        *self == Self::Member
    }
}
