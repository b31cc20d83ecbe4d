//! Everything that is kept in SQL: the directory, the ledger's rows and the nodes' signs of life.
//!
//! Writers take turns: each transaction first locks one counter row, reads what it needs, decides in Rust and
//! writes the difference. So the same code is right on SQLite, PostgreSQL and MySQL, with any number of nodes.

mod alerts;
mod archive;
mod audit;
mod clickhouse;
mod curves;
mod daily;
mod database;
mod directory;
mod duties;
mod erasure;
mod events;
mod feed;
mod filter;
mod import;
mod lists;
mod migrate;
mod months;
mod open;
mod retention;
mod rows;
mod sites;
mod spaces;
mod sql;
mod summary;
mod timelines;
mod users;
mod writer;

pub use alerts::Alert;
pub use archive::{Archive, Entry, Filed};
pub use clickhouse::ClickHouse;
pub use curves::Counted;
pub use daily::DayPlace;
pub use database::{Error, History, Result};
pub use directory::{User, UserEdit};
pub use duties::{Progress, Renewal};
pub use erasure::Erasure;
pub use events::{Event, EventType, fingerprint};
pub use feed::{Cursor, Interest};
pub use filter::{Filter, Page, Place, Reach};
pub use import::PastSession;
pub use lists::Credited;
pub use retention::Keep;
pub use sites::{PastView, PastVisit, Site, SiteDay, Sites};
pub use spaces::{Department, Space};
pub use summary::{Group, GroupBy, Question};
