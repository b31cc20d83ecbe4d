//! Everyone leaves at once and returns, again and again. A leak would show as growth from round to round.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use crate::{
    crowd::{Crowd, Load},
    server::{Kind, Server},
};

const SETTLE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

pub async fn run(Options { load, rounds }: Options) -> Result<()> {
    let server = Server::start(Kind::Rollcall, &[("presence.grace", "1s")]).await?;
    for round in 0..=rounds {
        server.until_online(0).await?;
        let crowd = Crowd::gather(server.endpoint, load.schedule()).await?;
        sleep(SETTLE).await;
        println!("resident MB after {round} returns   {:.1}", server.process.meter().resident_bytes()? / 1e6);
        crowd.disperse().await?;
    }
    server.expect_periods(load.users * (rounds + 1)).await
}
