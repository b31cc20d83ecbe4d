//! What a join costs Redis, with one node on PostgreSQL. What the node asks of it at rest is measured first, and
//! taken off.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};

use crate::{
    crowd::{Crowd, Load},
    server::{Kind, Server},
    services::{database::Database, redis::Redis},
};

const AT_REST: Duration = Duration::from_secs(5);
/// For the queue to be written and trimmed.
const SETTLE: Duration = Duration::from_secs(5);
/// Each with what precedes its figure in the answer to `INFO`.
const COUNTERS: [(&str, &str); 4] = [
    ("scripts", "cmdstat_evalsha:calls="),
    ("commands, those within scripts too", "total_commands_processed:"),
    ("bytes to Redis", "total_net_input_bytes:"),
    ("bytes from Redis", "total_net_output_bytes:"),
];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
}

struct Reading {
    at: Instant,
    info: String,
}

impl Reading {
    fn of(redis: &Redis) -> Self {
        Self { at: Instant::now(), info: redis.command("info all") }
    }

    fn figure(&self, prefix: &str) -> Result<f64> {
        let figure = self.info.lines().find_map(|line| line.strip_prefix(prefix)?.split(',').next());
        Ok(figure.with_context(|| format!("INFO has no {prefix}"))?.parse()?)
    }

    fn since(&self, earlier: &Self, prefix: &str) -> Result<f64> {
        Ok(self.figure(prefix)? - earlier.figure(prefix)?)
    }
}

pub async fn run(Options { load }: Options) -> Result<()> {
    let redis = Redis::start().context("Redis is not installed")?;
    let postgres = Database::postgres().context("PostgreSQL is not installed")?;
    let server =
        Server::start(Kind::Rollcall, &[("redis.url", &redis.url()), ("database.url", &postgres.fresh_url())]).await?;
    let started = Reading::of(&redis);
    sleep(AT_REST).await;
    let rested = Reading::of(&redis);
    let _crowd = Crowd::gather(server.endpoint, load.schedule()).await?;
    sleep(SETTLE).await;
    let (joined, users) = (Reading::of(&redis), load.users as f64);

    println!("{:36}{:>8}{:>20}", "", "a join", "a second at rest");
    for (name, prefix) in COUNTERS {
        let resting = rested.since(&started, prefix)? / (rested.at - started.at).as_secs_f64();
        let joining = joined.since(&rested, prefix)? - resting * (joined.at - rested.at).as_secs_f64();
        println!("{name:36}{:8.1}{resting:20.0}", joining / users);
    }
    println!("{:36}{:8.1}", "bytes of Redis's memory", joined.since(&rested, "used_memory:")? / users);
    server.expect_periods(load.users).await
}
