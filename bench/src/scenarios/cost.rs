//! Users join at a steady rate, and then only answer pings.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    client::user_id,
    crowd::{Crowd, Load},
    server::{EVER, Kind, Server},
    wait::until,
};

/// Socket.IO's default, to which the others are set.
const HEARTBEAT: Duration = Duration::from_secs(25);
/// For a server to finish what its start, or the last join, has set off.
const SETTLE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
    #[arg(long, value_enum, default_value_t)]
    server: Kind,
}

pub struct Cost {
    pub bytes_a_user: f64,
    pub resident_mb: f64,
    pub join_us: f64,
    pub heartbeat_us: f64,
    /// From the last welcome until its period can be read. The peers store nothing.
    pub stored_after: Option<Duration>,
}

pub async fn run(Options { load, server }: Options) -> Result<()> {
    let cost = measure(server, load).await?;
    println!("resident bytes a user   {:.0}", cost.bytes_a_user);
    println!("resident MB in all      {:.1}", cost.resident_mb);
    println!("CPU µs a join           {:.0}", cost.join_us);
    println!("CPU µs a heartbeat      {:.1}", cost.heartbeat_us);
    if let Some(after) = cost.stored_after {
        println!("all periods stored      {} ms after the last join", after.as_millis());
    }
    Ok(())
}

pub async fn measure(kind: Kind, load: Load) -> Result<Cost> {
    let server = Server::start(kind, &[("presence.heartbeat", &format!("{}s", HEARTBEAT.as_secs()))]).await?;
    let (meter, users) = (server.process.meter(), load.users as f64);
    sleep(SETTLE).await;
    let (empty_bytes, empty_cpu) = (meter.resident_bytes()?, meter.cpu()?);

    let crowd = Crowd::gather(server.endpoint, load.schedule()).await?;
    let joined = Instant::now();
    let mut stored_after = None;
    if kind == Kind::Rollcall {
        // The queue is written in order, so the last period comes last.
        let last = format!("/v1/periods?user={}&{EVER}", user_id(crowd.last));
        until("the last period is stored", async || Ok(server.get(&last).await?["items"][0].is_object())).await?;
        stored_after = Some(joined.elapsed());
    }
    sleep_until(joined + SETTLE).await;
    let joined_cpu = meter.cpu()?;

    // Any stretch of this length holds one ping of each socket, and whatever else the server does when at rest.
    sleep(HEARTBEAT).await;
    let (full_bytes, pinged_cpu) = (meter.resident_bytes()?, meter.cpu()?);
    crowd.disperse().await?;
    if kind == Kind::Rollcall {
        server.expect_periods(load.users).await?;
    }
    Ok(Cost {
        bytes_a_user: (full_bytes - empty_bytes) / users,
        resident_mb: full_bytes / 1e6,
        join_us: (joined_cpu - empty_cpu).as_micros() as f64 / users,
        heartbeat_us: (pinged_cpu - joined_cpu).as_micros() as f64 / users,
        stored_after,
    })
}
