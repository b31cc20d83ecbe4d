//! Rollcall's tables. Times are UTC milliseconds.
//!
//! This crate is a part of the server, published only because Cargo needs it to be. It promises no stable API.

#![doc(hidden)]

/// The `ended_at` of what has not ended. Unlike null, it makes "ends after" one range of an index.
pub const OPEN: i64 = i64::MAX;

/// Rows may arrive in any order, so no table has a foreign key.
macro_rules! no_relations {
    () => {
        #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
        pub enum Relation {}

        impl ActiveModelBehavior for ActiveModel {}
    };
}

pub mod alert;
pub mod counter;
pub mod curve;
pub mod day;
pub mod department;
pub mod event;
pub mod lease;
pub mod month;
pub mod node;
pub mod period;
pub mod position;
pub mod session;
pub mod site_day;
pub mod space;
pub mod span;
pub mod unmirrored;
pub mod user;
pub mod view;
pub mod visit;
pub mod visitor;
pub mod webhook;
