//! One user watches everyone else join. Each delay runs from when a user was due to open their connection.

use std::collections::HashMap;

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

pub async fn run(Options { load, server }: Options) -> Result<()> {
    let server = Server::start(server, &[]).await?;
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
    let (_crowd, mut delays) = tokio::try_join!(Crowd::gather(server.endpoint, arrivals), watching)?;
    delays.sort();
    for percentile in [50, 99, 100] {
        let delay = delays[(delays.len() * percentile).div_ceil(100) - 1];
        println!("ms from join to seen, p{percentile:<3}   {}", delay.as_millis());
    }
    Ok(())
}
