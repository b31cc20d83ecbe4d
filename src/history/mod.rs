//! Everything that Rollcall stores in SQL: the directory, users' and visitors' history, events and nodes' signs of
//! life.
//!
//! Start at [`History`], which holds the connection pools. Most folders add methods to it.
//!
//! | folder | what it does |
//! |---|---|
//! | `db` | Connections, transactions, errors, leases and shared pieces of SQL. |
//! | `directory` | Stores spaces, users, departments, positions and keys, and caches spaces. |
//! | `audit` | Stores who changed what. |
//! | `write` | Writes users' periods, spans and sessions, and the daily and monthly totals derived from them. |
//! | `corrections` | Stores corrections, and sums again the days that they change. |
//! | `assignments` | Stores, lists and sums assignments. |
//! | `shifts` | Stores shifts, and compares them with the spans. |
//! | `schedules` | Stores scheduled reports. |
//! | `import` | Imports users, past sessions and shifts, and undoes imports. |
//! | `jobs` | Stores long work, and does it in many short transactions. |
//! | `query` | Reads those rows for lists and reports. |
//! | `sites` | Writes and reads the history of anonymous site visitors. |
//! | `feed` | Stores events in commit order, and the state of webhooks and alerts. |
//! | `partitions` | On PostgreSQL, creates and drops the partitions of the detail tables. |
//! | `upkeep` | Retention, erasure, verification, and storing concurrency curves. |
//! | `copy` | Copies everything to another database. |
//! | `clickhouse` | Maintains and reads the optional ClickHouse copy. |
//!
//! Every write transaction first locks one row of `counters`, the *write lock*, so only one runs at a time across the
//! cluster. It then reads the rows that it needs, edits them in Rust (see [`crate::ledger`]) and writes back the ones
//! that changed. That is why the same code is correct on SQLite, PostgreSQL and MySQL, with any number of nodes.
//!
//! A period, span or session that has not ended is *open*, and has [`rollcall_entity::OPEN`] as its `ended_at`. A day
//! is *sealed* once retention may delete the rows that it was summed from; its totals are never recomputed.

mod assignments;
mod audit;
mod clickhouse;
mod copy;
mod corrections;
mod db;
mod directory;
mod feed;
mod import;
mod jobs;
mod partitions;
mod query;
mod schedules;
mod shifts;
mod sites;
mod upkeep;
mod write;

pub use assignments::query::{AssignmentFilter, WantedState};
pub use audit::{AuditEntry, AuditFilter};
pub use clickhouse::store::ClickHouse;
pub use copy::{CopyProgress, CopyStage, copy};
pub use corrections::{
    changes::Decision,
    table::{Correction, CorrectionState},
};
pub use db::{
    claim::Claimant,
    database::History,
    error::{Error, Result},
    inspect::{DatabaseFacts, ServerFacts, inspect},
    leases::Renewal,
    migrate::{migrate, partition},
    sqlite_file::back_up,
};
pub use directory::{
    cache::SpaceCache,
    edit_space::DaysEdit,
    names::{NamedKind, UserDepartments, words},
    users::{ListedUser, User, UserEdit},
};
pub use feed::{
    alerts::{Alert, UserVerdicts},
    cursor::Cursor,
    events::{Event, fingerprint},
    table::{FeedFilter, FeedPage},
    waiters::FeedWaiters,
    webhooks::Progress,
};
pub use import::{
    job::CheckedImport,
    parts::{Inexact, PastSession, Placement},
    preview::Effect,
    rota::{ListedShift, STILL_TOUCHES},
    table::{ImportKind, ImportState, PastImport},
    warnings::{Warning, WarningCode, Warnings},
};
pub use jobs::table::{Job, JobTask};
pub use query::{
    corrections::CountedSpan,
    daily::DayPosition,
    filter::{Filter, ListPosition, Page, Reach},
    groups::{Group, GroupBy, Question},
    lists::Credited,
};
pub use shifts::{changes::PlannedShift, reports::ShiftQuestion};
pub use sites::{
    days::SiteDay,
    lists::{ListOrder, PastView, PastVisit, ViewedPage},
    store::Sites,
    usage::Usage,
};
pub use upkeep::{erasure::Erasure, trusted_time::TrustedTime};
pub use write::{
    archive::{Archive, StoredUser, WRITE_TIMEOUT},
    stale_curves::Counted,
};
