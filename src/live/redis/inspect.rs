//! Asks Redis about itself. It changes nothing.

use std::collections::BTreeMap;

use redis::{Cmd, InfoDict};

use super::{client::Redis, scripts::INFO, shard::Shard};
use crate::{live::error::Result, time::Time};

pub struct Master {
    /// Such as `Valkey 8.1.0`.
    pub product: String,
    /// The release of Redis that it is, or is compatible with, as its first two numbers.
    pub version: (u32, u32),
    pub is_replica: bool,
    /// Empty if it is not told.
    pub policy: String,
    pub used_bytes: u64,
    /// Zero if there is no limit.
    pub most_bytes: u64,
}

impl Redis {
    /// Connects, and gives Redis's time and each master that has a shard. There are none if `INFO` is forbidden.
    pub async fn inspect(&self) -> Result<(Vec<Master>, Time)> {
        self.connection.dial(&self.dialer).await?;
        Ok((self.masters_of(self.shards.iter()).await?, self.time().await?))
    }

    /// Connects, and counts the changes that wait in Redis for the database.
    pub async fn unwritten_changes(&self) -> Result<i64> {
        self.connection.dial(&self.dialer).await?;
        let mut changes = 0;
        for shard in &self.shards {
            changes +=
                self.connection.query::<Option<i64>>(&Cmd::get(&shard.waiting)).await?.unwrap_or_default().max(0);
        }
        Ok(changes)
    }

    pub(super) async fn masters_of(&self, shards: impl Iterator<Item = &Shard>) -> Result<Vec<Master>> {
        let mut masters = BTreeMap::new();
        for shard in shards {
            let Some(info) = self.connection.run::<Option<String>>(&INFO.key(&shard.epoch)).await? else { continue };
            let info = InfoDict::new(&info);
            let text = |name| info.get::<String>(name).unwrap_or_default();
            let version = text("redis_version");
            let mut numbers = version.split('.').map(|number| number.parse().unwrap_or_default());
            let master = Master {
                product: info
                    .get::<String>("valkey_version")
                    .map_or(format!("Redis {version}"), |it| format!("Valkey {it}")),
                version: (numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default()),
                is_replica: text("role") == "slave",
                policy: text("maxmemory_policy"),
                used_bytes: info.get("used_memory").unwrap_or_default(),
                most_bytes: info.get("maxmemory").unwrap_or_default(),
            };
            masters.insert(text("run_id"), master);
        }
        Ok(masters.into_values().collect())
    }
}
