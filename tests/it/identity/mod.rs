//! Identity providers, keys, reporting lines and the audit trail.

mod audit;
mod keys;
mod providers;
mod reach;
mod secrets;

use crate::support::*;

async fn me(server: &Server, credential: &str) -> Answer {
    server.call("GET", "/v1/me", Some(credential), None).await
}
