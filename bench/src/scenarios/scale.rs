//! More users than a process may have sockets. The node runs in this process, with real actors and history, and
//! clients that are streams in memory. So the figures leave out only TCP and the handshake.

use std::time::Duration;

use anyhow::{Result, ensure};
use rollcall::harness::Harness;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use super::latency::percentiles;
use crate::{
    client::{USER_AGENT, token},
    process::Meter,
    server::{API_KEY, environment},
    wait::until,
};

const HEARTBEAT: Duration = Duration::from_secs(25);
const FIRST_REPORT: u64 = 100_000;
/// The most joins that are under way or unwritten. It is several batches, so that the writer never rests.
const AHEAD: u64 = 16_384;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1_000_000)]
    users: u64,
}

pub async fn run(Options { users }: Options) -> Result<()> {
    let folder = TempDir::new()?;
    let settings = environment(&[
        ("server.data_dir", &folder.path().to_string_lossy()),
        ("presence.heartbeat", &format!("{}s", HEARTBEAT.as_secs())),
        ("presence.idle_after", "1h"),
        ("limits.connections", &users.to_string()),
    ]);
    tokio::task::spawn_blocking(move || Harness::run(settings, async |node| measure(&node, users).await)).await?
}

async fn measure(node: &Harness, users: u64) -> Result<()> {
    let meter = Meter(std::process::id());
    let counts = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let counts = || counts.get(format!("http://{}/v1/counts", node.address)).bearer_auth(API_KEY).send();
    let (empty_bytes, mut joined) = (meter.resident_bytes()?, 0);
    println!("    users  joins a second  CPU µs a join  CPU µs a heartbeat  bytes a user  /v1/counts ms  slowest");
    while joined < users {
        let (began, began_cpu, goal) = (Instant::now(), meter.cpu()?, users.min(FIRST_REPORT.max(joined * 10)));
        for user in joined..goal {
            until("there is room", async || Ok(user - node.joins() + node.unwritten() < AHEAD)).await?;
            node.connect(json!({"type": "hello", "token": token(user as usize)?}).to_string(), USER_AGENT);
        }
        until("all are stored", async || Ok((node.joins(), node.unwritten()) == (goal, 0))).await?;
        let (joins, joined_cpu) = ((goal - joined) as f64, meter.cpu()?);
        let (rate, join_us) =
            (joins / began.elapsed().as_secs_f64(), (joined_cpu - began_cpu).as_micros() as f64 / joins);
        joined = goal;

        sleep(HEARTBEAT).await;
        let heartbeat_us = (meter.cpu()? - joined_cpu).as_micros() as f64 / joined as f64;
        let (bytes, mut times) = ((meter.resident_bytes()? - empty_bytes) / joined as f64, Vec::new());
        for _ in 0..101 {
            let asked = Instant::now();
            ensure!(counts().await?.json::<Value>().await?["available"] == joined, "not everyone is available");
            times.push(asked.elapsed());
        }
        let [counts_ms, _, slowest] = percentiles(times);
        println!("{joined:9}{rate:16.0}{join_us:15.0}{heartbeat_us:20.1}{bytes:14.0}{counts_ms:15.2}{slowest:9.0}");
    }
    Ok(())
}
