//! Finds users for work.
//!
//! A node has a `line` of requests for each space and channel. One task serves each line in order: it chooses a user from
//! the roster, and makes an `offer` to that user's actor. The choice is only a hint, since the rules check it again.

mod dispatcher;
mod line;
mod offer;
mod work;

pub use dispatcher::Dispatcher;
pub use work::{Assigned, Work};
