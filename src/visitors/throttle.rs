//! A rate limit for each address, in memory that never grows.

use std::{
    hash::{BuildHasher, RandomState},
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use crate::time::Time;

/// Addresses that fall into one slot share a limit, which is far above what an ordinary one uses.
const SLOTS: usize = 1 << 15;
const MINUTE_US: i64 = 60_000_000;

/// One IPv6 device can use any address of its /64.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

pub struct Throttle {
    hasher: RandomState,
    /// When, in microseconds, each slot's requests so far will have been paid for.
    paid_at: Box<[AtomicI64]>,
    cost_us: i64,
}

impl Throttle {
    /// A minute's worth may come in one burst.
    pub fn new(per_minute: NonZeroU32) -> Self {
        let paid_at = std::iter::repeat_with(AtomicI64::default).take(SLOTS).collect();
        Self { hasher: RandomState::new(), paid_at, cost_us: MINUTE_US / i64::from(per_minute.get()) }
    }

    pub fn admits(&self, address: Option<IpAddr>, now: Time) -> bool {
        let network = address.map(network_of);
        let (slot, now) = (&self.paid_at[self.hasher.hash_one(network) as usize % SLOTS], now.0 * 1000);
        let pay = |paid_at: i64| Some(paid_at.max(now) + self.cost_us).filter(|paid_at| *paid_at <= now + MINUTE_US);
        slot.fetch_update(Relaxed, Relaxed, pay).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_gets_a_burst_and_then_its_rate() {
        let throttle = Throttle::new(NonZeroU32::new(60).unwrap());
        let admitted =
            |now| (0..100).filter(|host| throttle.admits(format!("2001:db8::{host}").parse().ok(), Time(now))).count();
        assert_eq!([1_000_000, 1_000_999, 1_005_000, 9_000_000].map(admitted), [60, 0, 5, 60]);
    }
}
