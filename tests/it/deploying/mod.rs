//! What an operator puts around Rollcall: other databases, poolers, TLS, proxies, limits and monitoring.

mod copy;
mod doctor;
mod monitoring;
mod open_files;
mod pooler;
mod proxy;
mod starting;
mod systemd;
mod tls;

use crate::support::*;

/// Demands that a visit through this server is recorded.
async fn records_a_period(server: &Server, user: &str) {
    server.connect(user).await.bye().await;
    assert_eq!(fields(&server.ended(user).await, "end_reason"), json!([["logout"]]));
}
