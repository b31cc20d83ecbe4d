//! Connections, transactions and the pieces of SQL that every table uses.

pub mod claim;
pub mod connect;
pub mod database;
pub mod error;
pub mod guard;
pub mod identity;
pub mod inspect;
pub mod leases;
pub mod migrate;
pub mod migration_lock;
pub mod nodes;
pub mod packed;
pub mod per_user;
pub mod pools;
pub mod postgres_insert;
pub mod rows;
pub mod single;
pub mod slices;
pub mod sql;
pub mod sqlite_file;
pub mod statement_limit;
pub mod values;
