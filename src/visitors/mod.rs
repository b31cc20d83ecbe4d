//! Site visitors. They follow the same rules as users, on an engine of their own, so that a crowd never delays staff.

mod crawlers;
mod engine;
mod throttle;

pub use engine::Visitors;
pub use throttle::Throttle;
