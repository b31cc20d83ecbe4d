//! Rollcall's schema. A released migration is never edited: add another.
//!
//! This crate is a part of the server, published only because Cargo needs it to be. It promises no stable API.

#![doc(hidden)]

mod dialect;
mod m0001_presence;
mod m0002_visitors;
mod m0003_events;
mod m0004_clickhouse;
mod m0005_tombstones;
mod m0006_unsaved;
mod m0007_users_with_rowid;
mod m0008_jobs;
mod m0009_visit_records;
mod m0010_unit_totals;
mod m0011_spans_by_period;
mod m0012_days_statistics;
mod m0013_keys_and_audit;
mod m0014_corrections;
mod m0015_assignments;
mod m0016_watched_until;
mod m0017_shifts;

use sea_orm_migration::MigrationTrait;
pub use sea_orm_migration::MigratorTrait;

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_presence::Migration),
            Box::new(m0002_visitors::Migration),
            Box::new(m0003_events::Migration),
            Box::new(m0004_clickhouse::Migration),
            Box::new(m0005_tombstones::Migration),
            Box::new(m0006_unsaved::Migration),
            Box::new(m0007_users_with_rowid::Migration),
            Box::new(m0008_jobs::Migration),
            Box::new(m0009_visit_records::Migration),
            Box::new(m0010_unit_totals::Migration),
            Box::new(m0011_spans_by_period::Migration),
            Box::new(m0012_days_statistics::Migration),
            Box::new(m0013_keys_and_audit::Migration),
            Box::new(m0014_corrections::Migration),
            Box::new(m0015_assignments::Migration),
            Box::new(m0016_watched_until::Migration),
            Box::new(m0017_shifts::Migration),
        ]
    }
}
