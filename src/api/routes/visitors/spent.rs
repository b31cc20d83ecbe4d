//! The two times that every report of visitors has.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{ledger::Totals, time::Seconds};

#[derive(Serialize, ToSchema)]
pub struct Spent {
    /// Time with a view open, until `visitors.unattended_after` has passed without input.
    pub total_seconds: Seconds,
    /// The part of it within `visitors.idle_after` of input.
    pub engaged_seconds: Seconds,
}

impl From<Totals> for Spent {
    fn from(totals: Totals) -> Self {
        Self {
            total_seconds: Seconds::from_ms(totals.online_ms()),
            engaged_seconds: Seconds::from_ms(totals.active_ms),
        }
    }
}
