//! The live store that many nodes share.
//!
//! Keys are sharded by a hash of space and user. Each script in `scripts/` touches one shard, so all of it works on
//! Redis Cluster; none of them knows a rule of presence.

pub mod client;
pub mod connection;
pub mod lease;
pub mod queue;
pub mod records;
pub mod scripts;
pub mod shard;
pub mod store;
pub mod tail;
