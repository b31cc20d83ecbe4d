//! Work that no request waits for. `app` starts each job under the supervisor.

mod alerts;
mod clickhouse;
mod housekeeping;
mod lease;
mod retention;
mod timekeeping;
mod webhooks;

pub use alerts::{AlertJob, AlertWakeup, AlertsAtStart};
pub use clickhouse::CopyJob;
pub use housekeeping::HousekeepingJob;
pub use retention::RetentionJob;
pub use timekeeping::TimekeepingJob;
pub use webhooks::{Endpoint, WebhookJob};
