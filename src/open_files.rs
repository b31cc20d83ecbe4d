//! Shares out the process's limit on open files. Each client's connection is a file, and a server that ran out could
//! neither accept a health check nor open a connection to its database.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::{RedisMode, Settings};

/// For the database, the spools, imports, exports, webhooks and the runtime.
const OWN: u64 = 128;
const PER_WORKER: u64 = 4;
/// Redis Cluster's masters are not known before the node has joined.
const MASTERS_ASSUMED: u64 = 6;
const FEWEST_SPARE: u64 = 32;
const MOST_SPARE: u64 = 1024;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct OpenFiles {
    /// The operating system's limit.
    pub limit: u64,
    /// How many clients' connections may stay open.
    pub connections: u64,
    /// How many more are accepted for one short request each.
    pub spare: u64,
}

impl OpenFiles {
    /// Raises the limit as far as is allowed. The usual soft limit is 1,024.
    pub fn raise(settings: &Settings) -> Self {
        let limit = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(1024).min(u32::MAX.into());
        let masters = match settings.redis.mode {
            _ if settings.redis.url.is_empty() => 0,
            RedisMode::Cluster => MASTERS_ASSUMED,
            _ => 1,
        };
        let to_redis = masters * 2 * (u64::from(settings.redis.shards.get()) + 1);
        let own = OWN + PER_WORKER * settings.server.worker_count() as u64 + to_redis;
        let spare = (limit / 16).clamp(FEWEST_SPARE, MOST_SPARE);
        Self { limit, connections: limit.saturating_sub(own + spare).max(limit / 8), spare }
    }

    /// What to change, if the limit allows fewer connections than `wanted`.
    pub fn shortage(self, wanted: u64) -> Option<String> {
        let Self { limit, connections, .. } = self;
        let needed = wanted + limit.saturating_sub(connections + self.spare) + MOST_SPARE;
        (connections < wanted).then(|| {
            format!(
                "the limit of {limit} open files allows {connections} connections, fewer than limits.connections; for \
                 {wanted}, raise it to {needed} with `ulimit -n` or systemd's LimitNOFILE"
            )
        })
    }
}
