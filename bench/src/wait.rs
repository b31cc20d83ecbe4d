//! Waiting with a limit, so that every load stops by itself.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(90);
const POLL_EVERY: Duration = Duration::from_millis(20);

pub async fn patiently<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(PATIENCE, work).await.with_context(|| format!("gave up waiting until {what}"))?
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    patiently(what, async {
        while !holds().await? {
            sleep(POLL_EVERY).await;
        }
        Ok(())
    })
    .await
}
