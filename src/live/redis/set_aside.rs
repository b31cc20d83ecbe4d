//! Removes a record, deadline or lease that cannot be read, so that it holds up no other.
//!
//! It becomes a stream entry that is neither a change nor a signal. The writer therefore moves it to the dead letters
//! and counts it, and every node that follows the stream restores whatever is now missing.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{
    client::Redis,
    scripts::{SET_ASIDE_DEADLINE, SET_ASIDE_RECORD},
    shard::Shard,
};
use crate::{directory::SpaceId, live::error::Result};

impl Redis {
    pub(super) async fn set_aside_record(
        &self,
        shard: &Shard,
        space: &SpaceId,
        user: &[u8],
        value: &[u8],
    ) -> Result<()> {
        let key = json!({"space": space, "user": String::from_utf8_lossy(user)});
        let entry = json!({"key": key, "text": String::from_utf8_lossy(value)});
        let mut script = SET_ASIDE_RECORD.key(shard.records(space));
        script.key([&shard.spaces, &shard.changes, &shard.waiting].as_slice());
        self.connection.run(script.arg(user).arg(&**space).arg(value).arg(entry.to_string())).await
    }

    pub(super) async fn set_aside_deadline(&self, shard: &Shard, member: &[u8]) -> Result<()> {
        let entry = json!({"text": String::from_utf8_lossy(member)});
        let mut script = SET_ASIDE_DEADLINE.key([&shard.wakes, &shard.changes, &shard.waiting].as_slice());
        self.connection.run::<()>(script.arg(member).arg(entry.to_string())).await?;
        // It may have stood for a record that now has no deadline.
        shard.may_lack_deadlines.store(true, Relaxed);
        Ok(())
    }

    /// The leases are in no shard, so this takes several steps. Only the node that removes the lease queues it.
    pub(super) async fn set_aside_lease(&self, node: &[u8]) -> Result<()> {
        let leases = self.shared_key("leases");
        let value: Option<Vec<u8>> = self.connection.query(redis::cmd("HGET").arg(&leases).arg(node)).await?;
        if self.connection.query(redis::cmd("HDEL").arg(&leases).arg(node)).await? {
            let value = value.unwrap_or_default();
            let entry = json!({"node": String::from_utf8_lossy(node), "text": String::from_utf8_lossy(&value)});
            self.append(&self.shards[0], "lease", entry.to_string()).await?;
        }
        Ok(())
    }
}
