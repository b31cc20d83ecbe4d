//! Several nodes on Redis and PostgreSQL, through faults.

mod admission;
mod assignments;
mod cuts;
mod evictions;
mod forks;
mod losses;
mod memory;
mod outages;
mod reading;
mod rooms;
mod sharing;
mod unreadable;

use futures_util::future::join_all;

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

const LEASE_MS: i64 = 2000;
/// A grace that a test can resume within however busy the machine is.
const LONG_GRACE: (&str, &str) = ("presence.grace", "25s");

async fn start(redis: &str, database: &str, settings: &[(&str, &str)]) -> Server {
    let shared = [("redis.url", redis), ("redis.lease", "2s"), ("database.url", database)];
    Server::start(&[&shared, settings].concat()).await
}

/// Nodes that start together on one new database.
async fn nodes<const N: usize>(redis: &str, database: &Database, settings: &[(&str, &str)]) -> [Server; N] {
    let url = database.fresh_url();
    join_all((0..N).map(|_| start(redis, &url, settings))).await.try_into().ok().unwrap()
}

fn services() -> Option<(Redis, Database)> {
    Some((Redis::start()?, Database::postgres()?))
}

/// The only node of a cluster with one shard, so that every key has a known name.
async fn lone_node(redis: &Redis, settings: &[(&str, &str)]) -> Server {
    let shared = [("redis.url", &*redis.url()), ("redis.lease", "2s"), ("redis.shards", "1")];
    Server::start(&[&shared, settings].concat()).await
}

async fn heartbeat(node: &Server, user: &str) -> Answer {
    node.call("POST", "/v1/heartbeat", Some(&token(user, json!({}))), Some(json!({}))).await
}

async fn watcher(node: &Server) -> Socket {
    let mut watcher = node.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"all": true})).await;
    watcher
}

async fn open_period(node: &Server, user: &str) -> Value {
    until_some("the period is stored", async || node.history("periods", user).await.pop()).await
}

async fn until_online(node: &Server, users: usize) {
    until("the users are listed", async || {
        node.call("GET", "/v1/counts", Some(API_KEY), None).await.json["users"] == users
    })
    .await;
}

async fn a_lease_passes() {
    tokio::time::sleep(std::time::Duration::from_millis(LEASE_MS.cast_unsigned())).await;
}

fn times_offline(watcher: &Socket, user: &str) -> usize {
    watcher.told_of(user).iter().filter(|entry| entry["state"] == "offline").count()
}

/// Says goodbye, and demands that the period stored before the fault ran unbroken until then.
async fn ends_unbroken(node: &Server, socket: Socket, before: &Value) {
    socket.bye().await;
    let periods = node.ended(before["user"].as_str().unwrap()).await;
    let [period] = &periods[..] else { panic!("{periods:?}") };
    assert_eq!((&period["id"], &period["started_at"]), (&before["id"], &before["started_at"]));
    assert_eq!(period["end_reason"], "logout");
    assert_eq!(length_ms(&period["online_seconds"]), time_ms(&period["ended_at"]) - time_ms(&period["started_at"]));
}
