//! Takes and renews this node's lease. Each renewal also checks every shard, and reports whether data may be lost.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use tokio::time::Instant;
use uuid::Uuid;

use super::{
    client::Redis,
    lease::{LeaseState, RawLease},
    node_info::FORMAT,
    scripts::RENEW,
    shard::{to_json, unreadable},
};
use crate::{
    live::{
        cluster::Members,
        error::{Away, Result},
        store::Store,
    },
    presence::NodeId,
    time::Time,
};

/// How long reaping stays paused after a node last asked for that, so that the others can notice the fault too.
const LONGEST_HOLD: Duration = Duration::from_secs(3);

type RenewReply = (String, bool, Option<i64>, Vec<RawLease>);

enum Request {
    /// With the other nodes that this one has found no conflict with.
    Join {
        checked: Vec<NodeId>,
    },
    Renew {
        hold_reaping: bool,
    },
}

impl Redis {
    pub(super) async fn take_lease(&self, now: Time) -> Result<Members> {
        let began = Instant::now();
        self.connection.dial(&self.dialer).await?;
        loop {
            let checked = self.check_other_nodes().await?;
            // The check may have waited for a lease to run out.
            if let Some(members) = self.write_lease(now + began.elapsed(), Request::Join { checked }).await? {
                // Only now, so that a node which is refused leaves the shards alone.
                self.check_shards().await?;
                return Ok(members);
            }
        }
    }

    pub(super) async fn renew_lease(&self, now: Time, restoring: bool) -> Result<Members> {
        if self.connection.generation().is_none() {
            self.disturbed.store(true, Relaxed);
            self.connection.dial(&self.dialer).await?;
        }
        if self.excluded.load(Relaxed) {
            // Taking a lease just to find out would make the whole cluster pause its reaping.
            self.check_earlier_nodes(&self.other_leases().await?.0)?;
            self.excluded.store(false, Relaxed);
        }
        self.check_shards().await?;
        let hold_reaping = restoring || self.is_disturbed();
        self.write_lease(now, Request::Renew { hold_reaping }).await?.ok_or_else(|| {
            self.excluded.store(true, Relaxed);
            Away("another node has changed the number of shards or the format in Redis".into())
        })
    }

    /// `None` if Redis gave no lease: see `renew.lua`.
    async fn write_lease(&self, now: Time, request: Request) -> Result<Option<Members>> {
        let (starting, hold, checked) = match request {
            Request::Join { checked } => (true, false, checked),
            Request::Renew { hold_reaping } => (false, hold_reaping, Vec::new()),
        };
        let (before, lease) = (*self.node.lock(), self.settings.lease);
        let keys = ["leases", "hold", "outage", "shards", "format"].map(|name| self.shared_key(name));
        let mut script = RENEW.key(keys.as_slice());
        script
            .arg((before.to_string(), Uuid::now_v7().to_string(), lease.as_millis() as u64, now.0))
            .arg(to_json(&*self.info.read()))
            .arg(((lease / 2).min(LONGEST_HOLD).as_millis() as u64, hold, starting, self.shards.len(), FORMAT))
            .arg(Vec::from_iter(checked.iter().map(NodeId::to_string)));
        let reply: Option<RenewReply> = self.connection.run(&script).await?;
        let Some((node, held, back_at, leases)) = reply else { return Ok(None) };
        let node = node.parse().map_err(unreadable)?;
        *self.node.lock() = node;
        self.disturbed.fetch_or(node != before, Relaxed);

        let mut members = Members { held, back_at: back_at.map(Time), ..Members::default() };
        let mut others = self.parse_leases(leases).await?;
        for lease in &others {
            let nodes = if lease.state == LeaseState::Live { &mut members.live } else { &mut members.lost };
            nodes.insert(lease.node, lease.alive_at);
            members.claimed.extend((lease.state == LeaseState::Claimed).then_some(lease.node));
        }
        others.retain(|lease| lease.state == LeaseState::Live && lease.node != node);
        if let Err(conflict) = self.check_earlier_nodes(&others) {
            self.excluded.store(true, Relaxed);
            self.end_lease(now).await?;
            return Err(conflict);
        }

        self.reaping.store(!held, Relaxed);
        members.disturbed = self.is_disturbed();
        self.disturbed.store(false, Relaxed);
        *self.renewed_at.write() = Instant::now();
        Ok(Some(members))
    }
}
