//! The SeaORM entities for Rollcall's tables, one module for each table. Times are milliseconds since the Unix epoch.
//! `docs/rules.md` defines space, session, period and span.
//!
//! This crate is part of the server, and is published only because Cargo requires that of a dependency. It promises no
//! stable API.

#![doc(hidden)]

/// The `ended_at` of a row that has not ended. With this in place of null, "ends after a given time" is a single index
/// range scan.
pub const OPEN: i64 = i64::MAX;

/// Rows may arrive in any order, so no table has a foreign key.
macro_rules! no_relations {
    () => {
        #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
        pub enum Relation {}

        impl ActiveModelBehavior for ActiveModel {}
    };
}

pub mod access_key;
pub mod alert;
pub mod alerted_user;
pub mod assignment;
pub mod audit_entry;
pub mod correction;
pub mod counter;
pub mod curve;
pub mod day;
pub mod department;
pub mod event;
pub mod former_department;
pub mod import;
pub mod import_part;
pub mod lease;
pub mod month;
pub mod node;
pub mod pending_job;
pub mod period;
pub mod position;
pub mod schedule;
pub mod session;
pub mod shift;
pub mod site_day;
pub mod space;
pub mod span;
pub mod tombstone;
pub mod unit_total;
pub mod unmirrored;
pub mod unsaved;
pub mod user;
pub mod view;
pub mod visit;
pub mod webhook;
