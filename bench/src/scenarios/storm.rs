//! Every socket is cut, as by a proxy's restart, and every user resumes at the same instant, with no jitter.

use anyhow::Result;
use tokio::time::Instant;

use crate::{
    client::Client,
    crowd::{Arrival, Crowd, Load},
    server::{Kind, Server},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
    #[arg(long, value_enum, default_value_t)]
    server: Kind,
}

pub async fn run(Options { load, server: kind }: Options) -> Result<()> {
    let server = Server::start(kind, &[]).await?;
    let clients = Crowd::gather(server.endpoint, load.schedule()).await?.disperse().await?;

    let (at, before) = (Instant::now(), server.process.meter().cpu()?);
    let arrivals = clients.into_iter().map(|Client { user, session, .. }| Arrival { user, at, session }).collect();
    let _crowd = Crowd::gather(server.endpoint, arrivals).await?;
    println!("s until all are back   {:.2}", at.elapsed().as_secs_f64());
    println!("CPU s                  {:.2}", (server.process.meter().cpu()? - before).as_secs_f64());
    println!("peak resident MB       {:.1}", server.process.meter().peak_resident_bytes()? / 1e6);
    if kind == Kind::Rollcall {
        server.expect_periods(load.users).await?;
        println!("every period is unbroken");
    }
    Ok(())
}
