//! A user who comes and goes, reconnects as the SDK does, and keeps their own record of it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use rand::{random_bool, random_range};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::{client::Client, server::Endpoint};

const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

/// From a user's first welcome until they left, or lost their last socket for good.
pub struct Stay {
    pub from: Instant,
    pub to: Instant,
}

fn seconds(from: f64, to: f64) -> Duration {
    Duration::from_secs_f64(random_range(from..to))
}

/// Every absence is longer than the grace, so each stay should be one period. Every fifth user has two tabs.
pub async fn live(user: usize, nodes: Arc<[Endpoint]>, end: Instant) -> Vec<Stay> {
    let (mut stays, tabs) = (Vec::new(), if user.is_multiple_of(5) { 2 } else { 1 });
    let mut arrival = Instant::now() + seconds(0.0, 20.0);
    while arrival < end {
        sleep_until(arrival).await;
        let leave = end.min(arrival + seconds(10.0, 240.0));
        let held = join_all((0..tabs).map(|_| keep_tab(user, &nodes, leave))).await.into_iter().flatten();
        stays.extend(held.reduce(|one, other| Stay { from: one.from.min(other.from), to: one.to.max(other.to) }));
        arrival = Instant::now() + seconds(20.0, 40.0);
    }
    stays
}

/// Each attempt goes to any node, as through a load balancer that knows nothing of their health.
async fn keep_tab(user: usize, nodes: &[Endpoint], leave: Instant) -> Option<Stay> {
    let (mut stay, mut session) = (None::<Stay>, None);
    while Instant::now() < leave {
        let joining = Client::join(nodes[random_range(0..nodes.len())], user, session.clone());
        if let Ok(Ok(client)) = timeout(JOIN_TIMEOUT, joining).await {
            let from = stay.map_or_else(Instant::now, |stay| stay.from);
            session = client.session.clone();
            let worked = work(client, leave).await;
            stay = Some(Stay { from, to: Instant::now() });
            if worked.is_ok() {
                break;
            }
        }
        sleep(seconds(0.1, 1.5)).await;
    }
    stay
}

/// Reports input now and then, and leaves by `bye` or by closing the tab.
async fn work(mut client: Client, leave: Instant) -> Result<()> {
    while Instant::now() < leave {
        client.stay_until(sleep_until(leave.min(Instant::now() + seconds(5.0, 60.0)))).await?;
        client.send(json!({"type": "activity"})).await?;
    }
    if random_bool(0.5) {
        client.send(json!({"type": "bye"})).await?;
    }
    Ok(())
}
