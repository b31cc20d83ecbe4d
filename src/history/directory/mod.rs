//! Stores spaces, users, departments and positions.

mod alerts;
pub mod cache;
pub mod departments;
pub mod edit_space;
mod keys;
pub mod locks;
pub mod names;
pub mod positions;
pub mod space_loader;
pub mod spaces;
pub mod tombstones;
pub mod user_rows;
pub mod users;
pub mod zone_change;
