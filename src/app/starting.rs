//! Parts of a node's start: telling the log what it does, setting its clock, and restoring visitors without keeping staff
//! waiting.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use itertools::Itertools;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::pipeline::Pipeline;
use crate::{
    clock::Clock, live::Redis, open_files::OpenFiles, presence::NodesLost, settings::Settings, supervisor::Supervisor,
    time::WRONG_CLOCK, visitors::Visitors,
};

/// How long staff wait for the visitors to be restored. It is ample unless the last run ended in a flood.
const VISITORS_FIRST: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A smaller difference between a node's clock and Redis's is not worth a line in the log.
const NOTABLE: Duration = Duration::from_secs(2);
const TELL_EVERY: Duration = Duration::from_secs(5);

pub fn announce(settings: &Settings, files: OpenFiles) -> anyhow::Result<()> {
    let redis = if settings.redis.url.is_empty() { "none".into() } else { settings.redis.url.iter().join(",") };
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(database = %settings.database_address(), %redis, "starting Rollcall {version}");
    for option in settings.parsed_database_url()?.ignored {
        tracing::warn!("database.url has the option {option:?}, which has no effect");
    }
    match files.shortage(settings.limits.connections.get().into()) {
        Some(shortage) => tracing::warn!("{shortage}"),
        None => tracing::info!("the limit of {} open files allows {} connections", files.limit, files.connections),
    }
    Ok(())
}

/// Does `work`, and says every few seconds that it is not done.
pub async fn step<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let (mut work, began) = (Box::pin(work), Instant::now());
    loop {
        match timeout(TELL_EVERY, &mut work).await {
            Ok(done) => return done,
            Err(_) => tracing::warn!("still {doing}, after {} s", began.elapsed().as_secs()),
        }
    }
}

/// The nodes of a cluster all take Redis's time, so that one with a bad clock credits the same times as the others.
pub async fn start_clock(redis: Option<&Redis>) -> anyhow::Result<Clock> {
    let Some(redis) = redis else { return Ok(Clock::starting_at(Clock::wall())) };
    let (time, wall) = (redis.time().await.context("cannot join the cluster")?, Clock::wall());
    let readings = format!("this machine's clock reads {}, and Redis's {}", wall.timestamp(), time.timestamp());
    anyhow::ensure!(time.distance(wall) <= WRONG_CLOCK, "{readings}; set the one that is wrong");
    if time.distance(wall) > NOTABLE {
        tracing::warn!("{readings}; presence goes by Redis's");
    }
    Ok(Clock::starting_at(time))
}

pub struct VisitorsRestored {
    pub done: CancellationToken,
    pub task: AbortOnDropHandle<()>,
}

/// Returns after a moment at most. If need be the work goes on in the background, and visitors are refused meanwhile.
pub async fn restore_visitors(
    visits: Arc<Pipeline>,
    visitors: Arc<Visitors>,
    earlier: NodesLost,
    supervisor: &Arc<Supervisor>,
) -> VisitorsRestored {
    let done = CancellationToken::new();
    let restored = done.clone();
    let task = supervisor.spawn("restoring visitors", async move || {
        while let Err(error) = visits.take_over(earlier.clone()).await {
            tracing::warn!("visitors have to wait: {error:#}");
            sleep(RETRY_AFTER).await;
        }
        visitors.share_usage().await;
        visitors.set_serving(true);
        restored.cancel();
    });
    if timeout(VISITORS_FIRST, done.cancelled()).await.is_err() {
        tracing::info!("serving users; visitors are refused until those of the last run are restored");
    }
    VisitorsRestored { done, task: AbortOnDropHandle::new(task) }
}
