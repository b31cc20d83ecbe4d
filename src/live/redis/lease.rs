//! Reads the nodes' leases. How they are stored is known only to `scripts/shared/leases.lua`.

use serde::Deserialize;

use super::{
    client::Redis,
    node_info::{FORMAT, NodeInfo},
    scripts::{LIST_LEASES, RESIGN},
};
use crate::{
    live::error::{Away, Result},
    presence::NodeId,
    time::Time,
};

/// As the scripts return it: node, state, expiry, last sign of life and info.
pub type RawLease = (Vec<u8>, String, i64, String, Vec<u8>);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeaseState {
    Live,
    /// It has run out, or was given up.
    Lost,
    /// It is lost, and this renewal has claimed it for this node to deal with.
    Claimed,
}

pub struct Lease {
    pub node: NodeId,
    pub state: LeaseState,
    /// On Redis's clock.
    pub expires_at: Time,
    /// The node's last sign of life, on its own clock.
    pub alive_at: Time,
    /// `None` for a node of release 0.1, and for a lease that was given up.
    pub info: Option<NodeInfo>,
}

impl Lease {
    fn parse((node, state, expires_at, alive_at, info): &RawLease) -> Option<Self> {
        let name = str::from_utf8(node).ok()?;
        Some(Self {
            // Under another spelling of its id, the lease could never be removed.
            node: name.parse().ok().filter(|node: &NodeId| node.to_string() == name)?,
            state: serde_plain::from_str(state).ok()?,
            expires_at: Time(*expires_at),
            alive_at: Time(alive_at.parse().ok()?),
            info: if info.is_empty() { None } else { Some(serde_json::from_slice(info).ok()?) },
        })
    }
}

impl Redis {
    /// The live leases of other nodes, and Redis's time. Fails if the data in Redis is not for this node to use.
    pub(super) async fn other_leases(&self) -> Result<(Vec<Lease>, Time)> {
        let script = LIST_LEASES.key(["leases", "shards", "format"].map(|name| self.shared_key(name)).as_slice());
        let (shards, format, leases, now): (Option<String>, Option<String>, Vec<RawLease>, i64) =
            self.connection.run(&script).await?;
        if let Some(format) = format.filter(|format| *format != FORMAT.to_string()) {
            return Err(Away(format!(
                "the data in Redis has format {format}, and this release reads only format {FORMAT}; \
                 run the release that the cluster was upgraded to"
            )));
        }
        if let Some(shards) = shards.filter(|shards| *shards != self.shards.len().to_string()) {
            return Err(Away(format!("redis.shards must be {shards}, as it was when this prefix was first used")));
        }
        let (mut leases, own) = (self.parse_leases(leases).await?, *self.node.lock());
        leases.retain(|lease| lease.state == LeaseState::Live && lease.node != own);
        Ok((leases, Time(now)))
    }

    /// Sets aside those that cannot be read. If one was a running node's, that node takes a new lease and recovers.
    pub(super) async fn parse_leases(&self, raw: Vec<RawLease>) -> Result<Vec<Lease>> {
        let mut leases = Vec::new();
        for lease in raw {
            match Lease::parse(&lease) {
                Some(lease) => leases.push(lease),
                None => self.set_aside_lease(&lease.0).await?,
            }
        }
        Ok(leases)
    }

    pub(super) async fn end_lease(&self, now: Time) -> Result<()> {
        let node = self.node.lock().to_string();
        self.connection.run(RESIGN.key(self.shared_key("leases")).arg(node).arg(now.0)).await
    }
}
