//! Questions about a few people, on Redis, with some online and with ten times as many.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::latency::percentiles;
use crate::{
    client::Client,
    crowd::{Crowd, Load},
    server::{Kind, Server},
    services::{database::Database, redis::Redis},
};

const RUNS: usize = 301;
/// Each with how many users its answer lists.
const QUESTIONS: [(&str, &str, usize); 4] = [
    ("counts", "/v1/counts", 0),
    ("a page of 50", "/v1/online?limit=50", 50),
    ("a room of 5", "/v1/online?room=room-0", 5),
    ("a department of 20", "/v1/online?department=unit-0", 20),
];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 15_000)]
    users: usize,
}

pub async fn run(Options { users }: Options) -> Result<()> {
    let (few, many) = (measure(users / 10).await?, measure(users).await?);
    println!("{:24}{:>8}{users:>8}", "median ms, with online", users / 10);
    for (((name, ..), few), many) in QUESTIONS.iter().zip(few).zip(many) {
        println!("{name:24}{few:8.2}{many:8.2}{:7.2}x", many / few);
    }
    Ok(())
}

/// The users are on one node, in rooms of 5 and departments of 20, and another node is asked.
async fn measure(users: usize) -> Result<Vec<f64>> {
    let redis = Redis::start().context("Redis is not installed")?;
    let postgres = Database::postgres().context("PostgreSQL is not installed")?;
    let settings = [("redis.url", &*redis.url()), ("database.url", &postgres.fresh_url())];
    let (one, other) =
        (Server::start(Kind::Rollcall, &settings).await?, Server::start(Kind::Rollcall, &settings).await?);
    let settle = async |mut client: Client| {
        let (room, department) = (format!("room-{}", client.user / 5), format!("unit-{}", client.user / 20));
        client.enter(&room, &department).await.map(|()| (client, ()))
    };
    let _crowd = Crowd::gather_doing(one.endpoint, Load { users, rate: 600 }.schedule(), settle).await?;
    one.until_stored().await?;
    other.until_online(users).await?;

    let mut medians = Vec::new();
    for (name, path, listed) in QUESTIONS {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let began = Instant::now();
            let answer = other.get(path).await?;
            times.push(began.elapsed());
            ensure!(answer["items"].as_array().map_or(0, Vec::len) == listed, "{name}: {answer}");
        }
        medians.push(percentiles(times)[0]);
    }
    Ok(medians)
}
