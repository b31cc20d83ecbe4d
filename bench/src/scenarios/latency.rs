//! One user watches everyone else join. Each delay runs from when a user was due to open their connection.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;

use crate::{
    client::Client,
    crowd::{Crowd, Load},
    server::{Kind, Server},
    wait::patiently,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
    #[arg(long, value_enum, default_value_t)]
    server: Kind,
}

/// A server that is not busy.
pub const QUIET: Load = Load { users: 200, rate: 25 };

pub async fn run(Options { load, server }: Options) -> Result<()> {
    let [median, p99, slowest] = measure(server, load).await?;
    println!("ms from join to seen: median {median:.1}, 99th percentile {p99:.1}, slowest {slowest:.1}");
    Ok(())
}

/// In milliseconds: the median, the 99th percentile and the longest.
pub fn percentiles(mut delays: Vec<Duration>) -> [f64; 3] {
    delays.sort();
    [50, 99, 100].map(|percentile| delays[(delays.len() * percentile).div_ceil(100) - 1].as_secs_f64() * 1000.0)
}

pub async fn measure(kind: Kind, load: Load) -> Result<[f64; 3]> {
    let server = Server::start(kind, &[]).await?;
    let mut watcher = Client::join(server.endpoint, load.users, None).await?;
    watcher.watch_all().await?;
    watcher.frame().await?;

    let arrivals = load.schedule();
    let mut unseen: HashMap<_, _> = arrivals.iter().map(|arrival| (arrival.user, arrival.at)).collect();
    let watching = patiently("everyone is seen", async {
        let mut delays = Vec::new();
        while !unseen.is_empty() {
            delays.extend(watcher.frame().await?.users().filter_map(|user| Some(unseen.remove(&user)?.elapsed())));
        }
        Ok(delays)
    });
    let (_crowd, delays) = tokio::try_join!(Crowd::gather(server.endpoint, arrivals), watching)?;
    Ok(percentiles(delays))
}
