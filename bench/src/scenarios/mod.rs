//! One file a scenario, each with its `Options` and its `run`.

pub mod assignments;
pub mod busy_day;
pub mod clickhouse;
pub mod compare;
pub mod cost;
pub mod cursors;
pub mod faults;
pub mod flood;
pub mod import;
pub mod latency;
pub mod nodes;
pub mod reads;
pub mod redis;
pub mod reports;
pub mod roster;
pub mod rounds;
pub mod scale;
pub mod shifts;
pub mod siege;
pub mod storm;
pub mod visitors;
