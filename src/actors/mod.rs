//! The actors, which carry out what the rules in `presence` decide.
//!
//! ```text
//! socket ─▶ session ─▶ user ─▶ live store ─▶ queue ─▶ persistence ─▶ database
//!                       ▲ └──▶ watch hub ─▶ watchers
//!                    reaper
//! ```

pub mod dispatch;
pub mod orphans;
pub mod persistence;
pub mod reaper;
pub mod session;
pub mod user;
pub mod watch;
