//! Keeps nodes that cannot work together out of one cluster: those with different databases, secrets or formats.
//!
//! Only live leases are compared, so anything may be changed while all nodes are stopped.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::{sleep, timeout};

use super::{client::Redis, lease::Lease, node_info::NodeInfo};
use crate::{
    live::error::{Away, Result},
    presence::NodeId,
};

/// How long a starting node waits for the lease of a crashed node to run out.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A running node renews its lease four times within this time.
const RENEWS_WITHIN: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(100);

impl Redis {
    /// Sets what this node's lease will say about it.
    pub fn set_node_info(&self, info: NodeInfo) {
        *self.info.write() = info;
    }

    /// Fails if a node that conflicts with this one is seen to be running. Unlike joining, it does not wait for the
    /// lease of a silent one to run out, so the rest of the start can be done meanwhile.
    pub async fn check_running_nodes(&self) -> Result<()> {
        self.connection.dial(&self.dialer).await?;
        timeout(RENEWS_WITHIN, self.check_other_nodes()).await.map_or(Ok(()), |checked| checked.map(drop))
    }

    /// Fails while a node that conflicts with this one is running. Otherwise returns the other nodes with live leases.
    ///
    /// A crash leaves a live lease behind, so a conflicting lease is watched until it is renewed or runs out.
    pub(super) async fn check_other_nodes(&self) -> Result<Vec<NodeId>> {
        let mut first_expiries = BTreeMap::new();
        loop {
            let (leases, now) = self.other_leases().await?;
            let conflicts = Vec::from_iter(leases.iter().filter_map(|lease| Some((lease, self.conflict_with(lease)?))));
            if conflicts.is_empty() {
                self.info.write().joined_at = now;
                self.warn_of_differing_settings(&leases);
                return Ok(leases.iter().map(|lease| lease.node).collect());
            }
            for (Lease { node, expires_at, .. }, conflict) in conflicts {
                let seconds_left = expires_at.since(now).as_secs() + 1;
                match first_expiries.insert(*node, *expires_at) {
                    Some(before) if before != *expires_at => return Err(Away(conflict)),
                    _ if expires_at.since(now) > LONGEST_WAIT => {
                        return Err(Away(format!("{conflict}. If it has crashed, its lease ends in {seconds_left} s")));
                    }
                    None => tracing::info!(%node, "waiting up to {seconds_left} s to see whether a node is running"),
                    Some(_) => {}
                }
            }
            sleep(CHECK_EVERY).await;
        }
    }

    /// For a running node. A conflicting one can get in while Redis has lost the leases, or while this node's has
    /// lapsed. Then the node that joined later must give way. Release 0.1 never does, so this one must.
    pub(super) fn check_earlier_nodes(&self, others: &[Lease]) -> Result<()> {
        let joined_at = self.info.read().joined_at;
        let mut earlier = others.iter().filter(|lease| lease.info.as_ref().is_none_or(|it| it.joined_at <= joined_at));
        earlier.find_map(|lease| self.conflict_with(lease)).map_or(Ok(()), |conflict| Err(Away(conflict)))
    }

    /// Why the lease's node and this one cannot share a cluster, and what to do about it.
    fn conflict_with(&self, Lease { node, info, .. }: &Lease) -> Option<String> {
        let Some(info) = info else {
            return Some(format!(
                "node {node} runs Rollcall 0.1, which would lose what this release writes. Stop every 0.1 node, and \
                 then start the new ones; within presence.restart_window no period is broken"
            ));
        };
        let conflicts = self.info.read().conflicts_with(info);
        (!conflicts.is_empty()).then(|| {
            format!(
                "node {node} shares this Redis, but {}. Give all nodes the same database and secrets, or give a \
                 separate installation its own redis.prefix",
                conflicts.join(", and ")
            )
        })
    }

    fn warn_of_differing_settings(&self, others: &[Lease]) {
        let own = self.info.read();
        let differences = others.iter().flat_map(|lease| &lease.info).flat_map(|other| own.differing_settings(other));
        for (name, (ours, theirs)) in
            BTreeMap::from_iter(differences.map(|(name, ours, theirs)| (name, (ours, theirs))))
        {
            tracing::warn!("{name} is {ours} on this node, but {theirs} on another");
        }
    }
}
