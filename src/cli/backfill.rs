//! `rollcall backfill`, which makes the copy in ClickHouse anew.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use super::{output::print, serve::start_log, upkeep::open_existing};
use crate::{jobs::CopyJob, metrics::Metrics, settings::Settings};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A server that holds the lease does the copying. Otherwise this process does.
pub async fn run(settings: Settings) -> anyhow::Result<()> {
    start_log(&settings.log)?;
    let metrics = Arc::<Metrics>::default();
    let clickhouse = settings.clickhouse.open(&metrics)?.context("clickhouse.url is not set")?;
    let history = Arc::new(open_existing(&settings).await?);
    let (old, _) = history.copy_progress().await?;
    clickhouse.start_over().await?;
    let stop = CancellationToken::new();
    let job =
        CopyJob { clickhouse, history: history.clone(), settings: Arc::new(settings), metrics, stop: stop.clone() };
    let filled = async {
        let _stop = stop.drop_guard_ref();
        while !matches!(history.copy_progress().await?, (generation, true) if generation != old) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        anyhow::Ok(())
    };
    let (filled, ()) = tokio::join!(filled, job.run());
    history.close().await;
    filled?;
    print("ClickHouse has all of the history.")
}
