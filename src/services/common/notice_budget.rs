//! Limits how much a space's notices take up in the live store while they wait for heartbeats.

use std::collections::{HashMap, VecDeque};

use bytesize::ByteSize;
use parking_lot::Mutex;

use super::error::{Error, Result};
use crate::{directory::SpaceId, time::Time};

const PER_SPACE: ByteSize = ByteSize::mib(16);
/// What a notice costs besides its own size: its key, and its entries here and in the store.
const OVERHEAD_BYTES: u64 = 256;

/// It counts the notices that this node has sent.
#[derive(Default)]
pub struct NoticeBudget(Mutex<Spent>);

#[derive(Default)]
struct Spent {
    /// When each notice expires, oldest first.
    notices: VecDeque<(Time, SpaceId, u64)>,
    bytes: HashMap<SpaceId, u64>,
}

impl NoticeBudget {
    /// Counts a notice that is kept from `now` to `until`, unless it is one too many.
    pub fn spend(&self, space: &SpaceId, bytes: u64, now: Time, until: Time) -> Result<()> {
        let mut spent = self.0.lock();
        while let Some((_, space, bytes)) = spent.notices.pop_front_if(|(expires_at, ..)| *expires_at <= now) {
            let left = spent.bytes.remove(&space).unwrap_or_default() - bytes;
            spent.bytes.extend((left > 0).then_some((space, left)));
        }
        let (bytes, of_space) = (bytes + OVERHEAD_BYTES, spent.bytes.get(space).copied().unwrap_or_default());
        if of_space + bytes > PER_SPACE.0 {
            return Err(Error::OverLimit(format!("{PER_SPACE} of notices are waiting for heartbeats; try later")));
        }
        spent.bytes.insert(space.clone(), of_space + bytes);
        spent.notices.push_back((until, space.clone(), bytes));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_space_is_refused_until_its_notices_expire_and_costs_others_nothing() {
        let (budget, [shop, desk]) = (NoticeBudget::default(), ["shop", "desk"].map(SpaceId::stored));
        let fits = |space, now| budget.spend(space, 6 << 20, Time(now), Time(now + 100)).is_ok();
        assert_eq!([0, 10, 20].map(|now| fits(&shop, now)), [true, true, false]);
        assert!(fits(&desk, 30));
        assert_eq!([99, 100, 101].map(|now| fits(&shop, now)), [false, true, false]);
    }
}
