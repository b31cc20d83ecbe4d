//! People in rooms move their cursors and watch each other's. Half of each room is on each of two nodes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::{Instant, interval_at, sleep_until};

use super::latency::percentiles;
use crate::{
    client::Client,
    server::{Kind, Server},
    services::{database::Database, redis::Redis},
};

const IN_A_ROOM: usize = 10;
const UPDATE_EVERY: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 20)]
    rooms: usize,
    #[arg(long, default_value_t = 10)]
    seconds: u64,
}

pub async fn run(Options { rooms, seconds }: Options) -> Result<()> {
    let redis = Redis::start().context("Redis is not installed")?;
    let postgres = Database::postgres().context("PostgreSQL is not installed")?;
    let settings = [("redis.url", &*redis.url()), ("database.url", &postgres.fresh_url())];
    let nodes = [Server::start(Kind::Rollcall, &settings).await?, Server::start(Kind::Rollcall, &settings).await?];
    let (users, mut clients) = (rooms * IN_A_ROOM, Vec::new());
    for user in 0..users {
        let mut client = Client::join(nodes[user % 2].endpoint, user, None).await?;
        client.enter(&room_of(user), "design").await?;
        let scope = json!({"room": room_of(user)});
        client.send(json!({"type": "watch", "id": "room", "scope": scope, "fields": ["meta"]})).await?;
        clients.push(client);
    }
    nodes[0].until_stored().await?;

    let cpu = || nodes.iter().map(|node| node.process.meter().cpu()).sum::<Result<Duration>>();
    let (began, began_cpu, length) = (Instant::now(), cpu()?, Duration::from_secs(seconds));
    let moving = clients.iter_mut().map(|client| {
        let first = began + UPDATE_EVERY * client.user as u32 / users as u32;
        move_and_watch(client, began, first, began + length)
    });
    let [median, p99, slowest] = percentiles(try_join_all(moving).await?.concat());
    println!("ms from update to seen: median {median:.0}, 99th percentile {p99:.0}, slowest {slowest:.0}");
    println!("cores of both nodes     {:.2}", (cpu()? - began_cpu).div_duration_f64(length));
    let entries: usize = (0..8).map(|shard| queued(&redis, shard)).sum::<Result<_>>()?;
    ensure!(entries == 0, "{entries} changes were queued for the database");
    Ok(())
}

fn room_of(user: usize) -> String {
    format!("room-{}", user / IN_A_ROOM)
}

/// How many entries a shard's queue has had in the last few seconds.
fn queued(redis: &Redis, shard: usize) -> Result<usize> {
    Ok(redis.command(&format!("xlen {{rollcall:{shard}}}:changes")).parse()?)
}

/// Each update says when it was due, in microseconds after `began`. Returns how old each was when it was seen.
async fn move_and_watch(client: &mut Client, began: Instant, first: Instant, end: Instant) -> Result<Vec<Duration>> {
    let (mut updates, mut delays) = (interval_at(first, UPDATE_EVERY), Vec::new());
    loop {
        tokio::select! {
            () = sleep_until(end) => return Ok(delays),
            due = updates.tick() => {
                let meta = json!({"x": 120, "y": 480, "at": (due - began).as_micros() as u64});
                client.send(json!({"type": "join", "room": room_of(client.user), "meta": meta})).await?;
            }
            frame = client.frame() => {
                let sent = Vec::from_iter(frame?.users.iter().filter_map(|presence| presence.meta["at"].as_u64()));
                delays.extend(sent.into_iter().map(|at| (began + Duration::from_micros(at)).elapsed()));
            }
        }
    }
}
