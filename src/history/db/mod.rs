//! Connections, transactions and the pieces of SQL that every table uses.

pub mod connect;
pub mod database;
pub mod error;
pub mod identity;
pub mod leases;
pub mod migrate;
pub mod rows;
pub mod sql;
pub mod values;
