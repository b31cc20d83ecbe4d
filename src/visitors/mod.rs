//! Site visitors. They follow the same rules as users, on an engine of their own, so that a crowd never delays staff.

mod crawlers;
mod engine;
mod quota;
mod throttle;

pub use engine::Visitors;
pub use quota::{Spending, WAKING_BYTES, view_bytes};
pub use throttle::{Throttle, network_of};
