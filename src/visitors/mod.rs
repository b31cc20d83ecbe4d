//! Site visitors. They follow the same rules as users, on an engine of their own, so that a crowd never delays staff.

mod crawlers;
mod engine;
mod nonces;
mod quota;
mod throttle;
mod urls;

pub use engine::Visitors;
pub use nonces::Nonce;
pub use quota::{Spending, WAKING_BYTES, text_bytes, view_bytes};
pub use throttle::{Throttle, network_of};
pub use urls::{cleaned, cleaned_page, outside_referrer};
