//! The live store that many nodes share.
//!
//! Keys are sharded by a hash of space and user. Each script in `scripts/` touches one shard, or only the keys that all
//! shards share, so everything works on Redis Cluster. No script knows a rule of presence.

pub mod admission;
pub mod claims;
pub mod client;
mod cluster;
pub mod connection;
pub mod entry;
pub mod inspect;
pub mod lease;
pub mod meta;
pub mod node_info;
pub mod notices;
mod queue;
mod records;
pub mod renewal;
pub mod repair;
pub mod scripts;
pub mod set_aside;
pub mod shard;
pub mod store;
pub mod tail;
pub mod time;
