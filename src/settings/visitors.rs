//! The settings for site visitors.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    time::Duration,
};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Visitors {
    #[serde(with = "crate::time::duration")]
    pub heartbeat: Duration,
    #[serde(with = "crate::time::duration")]
    pub timeout: Duration,
    #[serde(with = "crate::time::duration")]
    pub grace: Duration,
    #[serde(with = "crate::time::duration")]
    pub idle_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub unattended_after: Duration,
    #[serde(with = "crate::time::duration")]
    pub keep: Duration,
    pub filter_bots: bool,
    pub addresses: Addresses,
    pub exact_up_to: u32,
    pub views_per_minute: NonZeroU32,
    pub beats_per_minute: NonZeroU32,
    pub daily_per_address: ByteSize,
    pub daily_per_space: ByteSize,
    pub views_per_visitor: NonZeroUsize,
    pub capacity: u32,
    pub streams: u32,
}

/// What is kept of a visitor's IP address.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addresses {
    Hashed,
    Plain,
    None,
}
