//! Reads Redis's clock, which is the one that all nodes of a cluster keep to.

use std::sync::LazyLock;

use redis::Script;

use super::client::Redis;
use crate::{live::error::Result, time::Time};

/// A script, so that on Redis Cluster its key sends every node to the same server.
static TIME: LazyLock<Script> = LazyLock::new(|| Script::new("return redis.call('TIME')"));

impl Redis {
    pub async fn time(&self) -> Result<Time> {
        let (seconds, microseconds): (i64, i64) = self.connection.run(&TIME.key(self.shared_key("leases"))).await?;
        Ok(Time(seconds * 1000 + microseconds / 1000))
    }
}
