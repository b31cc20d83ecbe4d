//! Work that no request waits for. `app` starts each job under the supervisor.

mod alerts;
mod clickhouse;
mod housekeeping;
mod lease;
mod post;
mod retention;
mod send_report;
mod timekeeping;
mod user_alerts;
mod webhooks;

pub use alerts::{AlertJob, AlertWakeup, AlertsAtStart};
pub use clickhouse::CopyJob;
pub use housekeeping::HousekeepingJob;
pub use lease::LeasedJob;
pub use retention::RetentionJob;
pub use send_report::{ReportFile, is_private};
pub use timekeeping::TimekeepingJob;
pub use webhooks::{Endpoint, WebhookJob};
