//! Bounds what one address, and one space, can add to the database in a UTC day.
//!
//! Each node counts in memory, and adds its counts to the totals in SQL every two seconds. Only an account that has
//! used a noticeable part of its limit gets a row there, so an ordinary address costs no write.

use std::{collections::HashMap, net::IpAddr};

use parking_lot::Mutex;
use ring::hmac;

use crate::{
    directory::SpaceId,
    history::{self, Sites, Usage, fingerprint},
    presence::Viewed,
    settings,
    time::Time,
};

/// What a view takes besides its text: its row, its visit's row and their index entries.
const VIEW_BYTES: u64 = 1024;
/// What is added to a visit's row when its visitor becomes active, and later idle and unattended again.
pub const WAKING_BYTES: u64 = 256;
/// A node reports an account's bytes once they are this fraction of the smaller limit.
const REPORTED_FROM: u64 = 100;

/// The accounts that a request is charged to.
pub struct Accounts([String; 2]);

/// What a request would store.
#[derive(Clone, Copy)]
pub enum Spending {
    /// Refused at nine tenths of a limit. The rest is left for the views that are open by then.
    View,
    Input,
}

#[derive(Default)]
struct Today {
    day: Time,
    /// As last read from SQL.
    totals: Usage,
    /// What this node has admitted and not yet reported.
    unreported: Usage,
}

pub struct Quota {
    /// Each limit with the name of its setting, in the order of [`Accounts`].
    limits: [(u64, &'static str); 2],
    address_key: hmac::Key,
    today: Mutex<Today>,
}

pub fn view_bytes(visitor: &str, viewed: &Viewed) -> u64 {
    // The visitor's id is in both rows, and in an index of each. Like other text, it counts twice.
    VIEW_BYTES + text_bytes(viewed) + 2 * 2 * visitor.len() as u64
}

/// Text counts twice, because a long row can leave half of a database page empty.
pub fn text_bytes(Viewed { url, title, page, referrer, .. }: &Viewed) -> u64 {
    let texts = [Some(&**url), title.as_deref(), page.as_deref(), referrer.as_deref()];
    2 * texts.into_iter().flatten().map(str::len).sum::<usize>() as u64
}

impl Quota {
    pub fn new(settings: &settings::Visitors, address_key: hmac::Key) -> Self {
        let limits = [
            (settings.daily_per_address.0, "visitors.daily_per_address"),
            (settings.daily_per_space.0, "visitors.daily_per_space"),
        ];
        Self { limits, address_key, today: Mutex::default() }
    }

    /// An IPv6 address counts with its /56, which is what one subscriber usually has. Addresses are hashed to 65,536
    /// accounts. That bounds memory, and an account tells nothing of who used it.
    pub fn accounts(&self, address: Option<IpAddr>, space: &SpaceId) -> Accounts {
        let network = match address {
            Some(IpAddr::V4(address)) => address.octets().to_vec(),
            Some(IpAddr::V6(address)) => address.octets()[..7].to_vec(),
            None => Vec::new(),
        };
        let hash = hmac::sign(&self.address_key, &network);
        Accounts([format!("{:02x}{:02x}", hash.as_ref()[0], hash.as_ref()[1]), fingerprint(space)])
    }

    /// Fails with the name of a limit that `bytes` more would pass.
    pub fn allows(&self, accounts: &Accounts, spending: Spending, bytes: u64, now: Time) -> Result<(), &'static str> {
        let mut today = self.today.lock();
        today.move_to(now);
        for (account, (limit, name)) in accounts.0.iter().zip(self.limits) {
            let allowed = match spending {
                Spending::View => limit - limit / 10,
                Spending::Input => limit,
            };
            let used: u64 = [&today.totals, &today.unreported].iter().filter_map(|usage| usage.get(account)).sum();
            if used + bytes > allowed {
                return Err(name);
            }
        }
        Ok(())
    }

    /// Charges `bytes` if [`Self::allows`] them.
    pub fn spend(&self, accounts: &Accounts, spending: Spending, bytes: u64, now: Time) -> Result<(), &'static str> {
        self.allows(accounts, spending, bytes, now)?;
        let unreported = &mut self.today.lock().unreported;
        accounts.0.iter().for_each(|account| *unreported.entry(account.clone()).or_default() += bytes);
        Ok(())
    }

    /// Takes back a charge for something that was not stored after all.
    pub fn refund(&self, accounts: &Accounts, bytes: u64) {
        let unreported = &mut self.today.lock().unreported;
        for account in &accounts.0 {
            unreported.get_mut(account).into_iter().for_each(|had| *had = had.saturating_sub(bytes));
        }
    }

    /// Reports this node's counts, and learns those of the others. If it fails, the counts are kept for the next time.
    pub async fn share(&self, sites: &Sites, now: Time) -> history::Result<()> {
        let least = (self.limits[0].0.min(self.limits[1].0) / REPORTED_FROM).max(1);
        let (day, reported) = {
            let mut today = self.today.lock();
            today.move_to(now);
            let large = today.unreported.iter().filter(|(_, bytes)| **bytes >= least);
            (today.day, HashMap::from_iter(large.map(|(account, bytes)| (account.clone(), *bytes))))
        };
        let totals = sites.add_usage(day, &reported).await?;
        let mut today = self.today.lock();
        if today.day == day {
            today.totals = totals;
            for (account, bytes) in reported {
                today.unreported.entry(account).and_modify(|had| *had = had.saturating_sub(bytes));
            }
        }
        Ok(())
    }
}

impl Today {
    fn move_to(&mut self, now: Time) {
        if self.day != now.utc_midnight() {
            *self = Self { day: now.utc_midnight(), ..Self::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use bytesize::ByteSize;

    use super::*;
    use crate::settings::Settings;

    #[test]
    fn a_network_and_a_space_each_have_a_limit_until_midnight() {
        let defaults = Settings::load(None, []).unwrap().visitors;
        let limits =
            settings::Visitors { daily_per_address: ByteSize(100), daily_per_space: ByteSize(150), ..defaults };
        let quota = Quota::new(&limits, hmac::Key::new(hmac::HMAC_SHA256, b"key"));
        let fill = |address: &str, space: &str, spending, now| {
            let accounts = quota.accounts(address.parse().ok(), &SpaceId::stored(space));
            (0..).find_map(|count| Some((count, quota.spend(&accounts, spending, 10, Time(now)).err()?))).unwrap()
        };
        let [address, space] = quota.limits.map(|(_, name)| name);
        assert_eq!(fill("2001:db8:0:1::1", "shop", Spending::View, 0), (9, address));
        assert_eq!(fill("2001:db8:0:ff::2", "blog", Spending::View, 0), (0, address));
        assert_eq!(fill("2001:db8:0:1::1", "shop", Spending::Input, 0), (1, address));
        assert_eq!(fill("2001:db8:0:100::1", "shop", Spending::View, 0), (3, space));
        assert_eq!(fill("2001:db8:0:100::1", "blog", Spending::View, 0), (6, address));
        assert_eq!(fill("2001:db8:0:1::1", "shop", Spending::View, 86_400_000), (9, address));
    }
}
