//! Who is on a site, and who was: for its admins.

pub mod lists;
pub mod now;
pub mod sums;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{access::Access, problem::Result},
    ledger::Totals,
    time::{Seconds, Time},
};

/// The most pages or referrers that are ranked.
const PAGES: usize = 100;

/// The visitors' own clock, for a caller who may see them.
fn now_for(access: &Access) -> Result<Time> {
    access.caller.may_administer()?;
    Ok(access.node.visitors.engine.clock.now())
}

#[derive(Serialize, ToSchema)]
struct Spent {
    /// Time with a view open, until `visitors.unattended_after` has passed without input.
    total_seconds: Seconds,
    /// The part of it within `visitors.idle_after` of input.
    engaged_seconds: Seconds,
}

impl From<Totals> for Spent {
    fn from(totals: Totals) -> Self {
        Self {
            total_seconds: Seconds::from_ms(totals.online_ms()),
            engaged_seconds: Seconds::from_ms(totals.active_ms),
        }
    }
}
