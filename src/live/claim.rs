//! A claim on a piece of work, which a node holds while it offers that work to a user.

use serde::{Deserialize, Serialize};

use crate::{directory::UserId, presence::OfferId, time::Time};

/// It names all that another node needs to stop the offer, if this one dies or stalls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub offer: OfferId,
    pub user: UserId,
    pub fence: u64,
    pub made_at: Time,
}
