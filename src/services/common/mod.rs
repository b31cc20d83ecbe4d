//! What several services need.

pub mod audit_log;
pub mod edits;
pub mod error;
pub mod flush;
pub mod idle;
pub mod key_uses;
pub mod notice_budget;
pub mod online_pages;
pub mod pages;
pub mod paging;
pub mod permissions;
pub mod range;
pub mod resemblance;
pub mod search;
pub mod set_aside;
pub mod signals;
