//! Who is on a site, and who was: for its admins.

pub mod lists;
pub mod now;
pub mod spent;
pub mod sums;
