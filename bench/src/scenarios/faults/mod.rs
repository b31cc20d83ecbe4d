//! Three nodes on Redis and PostgreSQL, with users coming and going while each part fails in turn. At the end,
//! history must agree with what the users themselves recorded.

mod agent;

use std::{collections::HashMap, sync::Arc, time::Duration};

use agent::Stay;
use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    client::user_id,
    server::{EVER, Endpoint, Kind, Server, rollcall},
    services::{database::Database, free_port, redis::Redis},
    wait::until,
};

const NODES: usize = 3;
/// A kill, Redis, PostgreSQL, and a restart of each node.
const FAULTS: u32 = 3 + NODES as u32;
const LEASE: Duration = Duration::from_secs(10);
const REDIS_AWAY: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 3_000)]
    users: usize,
    #[arg(long, default_value_t = 300)]
    seconds: u64,
}

pub async fn run(Options { users, seconds }: Options) -> Result<()> {
    let mut redis = Redis::start().context("Redis is not installed")?;
    let mut postgres = Database::postgres().context("PostgreSQL is not installed")?;
    let (redis_url, database_url, lease) = (redis.url(), postgres.fresh_url(), format!("{}s", LEASE.as_secs()));
    let settings = [
        ("redis.url", &*redis_url),
        ("redis.lease", &lease),
        ("database.url", &database_url),
        // So that users also turn idle and active.
        ("presence.idle_after", "30s"),
    ];
    let addresses = [(); NODES].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = async |node: usize| {
        Server::start(Kind::Rollcall, &[&settings[..], &[("server.listen", &*addresses[node])]].concat()).await
    };
    let mut nodes = try_join_all((0..NODES).map(start)).await?;

    let (began, length) = (Instant::now(), Duration::from_secs(seconds));
    let endpoints: Arc<[Endpoint]> = nodes.iter().map(|node| node.endpoint).collect();
    let agents: Vec<_> =
        (0..users).map(|user| tokio::spawn(agent::live(user, endpoints.clone(), began + length))).collect();
    let at = async |percent: u32, what: &str| {
        sleep_until(began + length * percent / 100).await;
        println!("{:4} s  {what}", began.elapsed().as_secs());
    };

    at(15, "killing a node").await;
    nodes[0].process.0.kill()?;
    at(28, "starting it again").await;
    nodes[0] = start(0).await?;
    at(35, "restarting Redis, empty").await;
    redis.service.stop();
    sleep(REDIS_AWAY).await;
    redis.launch();
    at(50, "stopping PostgreSQL").await;
    postgres.service.stop();
    at(62, "starting it again").await;
    postgres.launch();
    for (node, percent) in (0..NODES).zip([72, 78, 84]) {
        at(percent, "restarting a node").await;
        nodes[node].process.terminate().await?;
        nodes[node] = start(node).await?;
    }
    at(100, "everyone leaves").await;
    let records = try_join_all(agents).await?;

    for node in &nodes {
        node.until_online(0).await?;
    }
    println!("nobody is online");
    compare(&ended_periods(&nodes[0]).await?, &records)?;
    let verified = rollcall(&std::env::temp_dir(), &settings)?.arg("verify").status()?;
    ensure!(verified.success(), "`rollcall verify` ended with {verified}");
    Ok(())
}

async fn ended_periods(node: &Server) -> Result<Vec<Value>> {
    let mut periods = Vec::new();
    until("every period has ended", async || {
        periods = node.items(&format!("/v1/periods?{EVER}")).await?;
        Ok(periods.iter().all(|period| period["ended_at"].is_string()))
    })
    .await?;
    Ok(periods)
}

fn compare(periods: &[Value], records: &[Vec<Stay>]) -> Result<()> {
    let mut credited = HashMap::<&str, f64>::new();
    for period in periods {
        let (user, seconds) = period["user"].as_str().zip(period["online_seconds"].as_f64()).context("a bad period")?;
        *credited.entry(user).or_default() += seconds;
    }
    let difference = |(user, stays): (usize, &Vec<Stay>)| {
        let recorded: Duration = stays.iter().map(|stay| stay.to - stay.from).sum();
        credited.get(&*user_id(user)).unwrap_or(&0.0) - recorded.as_secs_f64()
    };
    let mut differences: Vec<f64> = records.iter().enumerate().map(difference).collect();
    differences.sort_by(f64::total_cmp);
    let [least, median, most] = [0, records.len() / 2, records.len() - 1].map(|rank| differences[rank]);
    let close = differences.iter().filter(|difference| difference.abs() <= 1.0).count();
    println!("{} periods for {} stays", periods.len(), records.iter().map(Vec::len).sum::<usize>());
    println!("credited less recorded seconds a user: {least:+.3} to {most:+.3}, median {median:+.3}");
    println!("{close} of {} users are within a second", records.len());
    ensure!(most.max(-least) <= (LEASE * FAULTS).as_secs_f64(), "a user is off by more than one lease for each fault");
    Ok(())
}
