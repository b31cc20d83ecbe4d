//! What one node tells the others.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{directory::SpaceId, presence::Scope};

/// What one node tells the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// A space's settings, statuses, departments, alerts or barred users changed.
    Space(SpaceId),
    Notice(Arc<Notice>),
    /// Asks each node for an `Answer` with the same number, once it has acted on the signals before this.
    Call(u64),
    Answer(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Notice {
    pub space: SpaceId,
    pub scope: Scope,
    /// As it goes to sockets.
    pub frame: String,
}
