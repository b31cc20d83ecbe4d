//! Everything that is kept in SQL: the directory, the ledger's rows and the nodes' signs of life.
//!
//! Writers take turns: each transaction first locks one counter row, reads what it needs, decides in Rust and
//! writes the difference. So the same code is right on SQLite, PostgreSQL and MySQL, with any number of nodes.

mod clickhouse;
mod db;
mod directory;
mod feed;
mod query;
mod sites;
mod upkeep;
mod write;

pub use clickhouse::store::ClickHouse;
pub use db::{
    database::History,
    error::{Error, Result},
    leases::Renewal,
};
pub use directory::{
    cache::SpaceCache,
    users::{User, UserEdit},
};
pub use feed::{
    alerts::Alert,
    cursor::Cursor,
    events::{Event, fingerprint},
    table::FeedFilter,
    webhooks::Progress,
};
pub use query::{
    daily::DayPosition,
    filter::{Filter, ListPosition, Page, Reach},
    groups::{Group, GroupBy, Question},
    lists::Credited,
};
pub use sites::{
    days::SiteDay,
    lists::{PastView, PastVisit},
    store::Sites,
};
pub use upkeep::{erasure::Erasure, retention::Keep};
pub use write::{
    archive::{Archive, StoredUser},
    import::PastSession,
    stale_curves::Counted,
};
