//! Every user watches everyone, from their join until their roster is whole.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;

use crate::{
    client::Client,
    crowd::{Crowd, Load},
    server::{Kind, Server},
};

/// All of them join within ten seconds.
pub const LOAD: Load = Load { users: 1_000, rate: 100 };

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    server: Kind,
}

pub struct Roster {
    pub diffs: usize,
    pub megabytes: f64,
    pub cpu: Duration,
}

pub async fn run(options: Options) -> Result<()> {
    let Roster { diffs, megabytes, cpu } = measure(options.server).await?;
    println!("diff frames   {diffs}");
    println!("MB sent       {megabytes:.0}");
    println!("CPU s         {:.2}", cpu.as_secs_f64());
    Ok(())
}

pub async fn measure(kind: Kind) -> Result<Roster> {
    let server = Server::start(kind, &[]).await?;
    let before = server.process.meter().cpu()?;
    let (crowd, diffs) = Crowd::gather_doing(server.endpoint, LOAD.schedule(), see_everyone).await?;
    let cpu = server.process.meter().cpu()? - before;
    let bytes: usize = crowd.disperse().await?.iter().map(|client| client.bytes_read).sum();
    Ok(Roster { diffs: diffs.iter().sum(), megabytes: bytes as f64 / 1e6, cpu })
}

/// Counts the diffs that it takes.
async fn see_everyone(mut client: Client) -> Result<(Client, usize)> {
    client.watch_all().await?;
    let (mut seen, mut diffs) = (HashSet::new(), 0);
    while seen.len() < LOAD.users {
        let frame = client.frame().await?;
        seen.extend(frame.users());
        diffs += usize::from(frame.kind == "diff");
    }
    Ok((client, diffs))
}
