//! Users join by one HTTP heartbeat each, as fast as the server takes them. That needs no file for each, so it shows
//! how the live store and history fare with far more users than one machine's load generator could hold sockets for.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, StatusCode};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    client::{token, user_id},
    server::{EVER, Kind, Server},
    wait::until,
};

const AT_ONCE: usize = 256;
const FIRST_REPORT: usize = 100_000;
const SETTLE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1_000_000)]
    users: usize,
}

pub async fn run(Options { users }: Options) -> Result<()> {
    // Nobody beats twice, and nobody is to time out or turn idle meanwhile.
    let server =
        Server::start(Kind::Rollcall, &[("presence.http_timeout", "2h"), ("presence.idle_after", "1h")]).await?;
    let (empty_bytes, mut joined, mut joining) = (server.process.resident_bytes()?, 0, Duration::ZERO);
    println!(
        "{:>9}{:>16}{:>15}{:>14}{:>15}",
        "users", "joins a second", "CPU µs a join", "bytes a user", "/v1/counts ms"
    );
    while joined < users {
        let (began, goal) = (Instant::now(), users.min(FIRST_REPORT.max(joined * 10)));
        stream::iter(joined..goal).map(Ok).try_for_each_concurrent(AT_ONCE, |user| join(&server, user)).await?;
        let last = format!("/v1/periods?user={}&{EVER}", user_id(goal - 1));
        until("the last period is stored", async || Ok(server.get(&last).await?["items"][0].is_object())).await?;
        (joined, joining) = (goal, joining + began.elapsed());
        sleep(SETTLE).await;

        let rate = joined as f64 / joining.as_secs_f64();
        let cpu_us = server.process.cpu()?.as_micros() / joined as u128;
        let bytes = (server.process.resident_bytes()? - empty_bytes) / joined as f64;
        let asked = Instant::now();
        ensure!(server.get("/v1/counts").await?["users"] == joined, "not everyone is online");
        println!("{joined:9}{rate:16.0}{cpu_us:15}{bytes:14.0}{:15}", asked.elapsed().as_millis());
    }
    Ok(())
}

/// Tries again while the server's backlog is full.
async fn join(server: &Server, user: usize) -> Result<()> {
    let body = json!({"token": token(user)?});
    until("a user is let in", async || {
        let answer = server.request(Method::POST, "/v1/heartbeat").json(&body).send().await?;
        if answer.status() == StatusCode::SERVICE_UNAVAILABLE {
            sleep(Duration::from_secs(1)).await;
            return Ok(false);
        }
        answer.error_for_status()?.bytes().await?;
        Ok(true)
    })
    .await
}
