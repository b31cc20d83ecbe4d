//! Slow handshakes, floods and readers that stop, all at once and under a memory cap. Ordinary users must stay online.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    client::{Client, user_id},
    crowd::{Crowd, Load},
    server::{EVER, Endpoint, Kind, Server},
};

const ORDINARY: Load = Load { users: 1000, rate: 500 };
/// How many of each kind of nuisance are at work at any time.
const SLOW_HANDSHAKES: usize = 2000;
const FLOODERS: usize = 20;
const STALLED_READERS: usize = 300;
/// They keep within the rate limit, and give the stalled readers something to fall behind on.
const CHATTERERS: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// The run fails once the server's resident memory has passed this. A limit on address space would count what the
    /// allocator only reserves
    #[arg(long, default_value_t = 256)]
    cap_mib: u64,
}

pub async fn run(Options { seconds, cap_mib }: Options) -> Result<()> {
    let server = Server::start(Kind::Rollcall, &[]).await?;
    let crowd = Crowd::gather(server.endpoint, ORDINARY.schedule()).await?;

    let (endpoint, mut users, mut nuisances) = (server.endpoint, ORDINARY.users.., JoinSet::new());
    users.by_ref().take(SLOW_HANDSHAKES).for_each(|_| _ = nuisances.spawn(again(move || drip(endpoint))));
    users.by_ref().take(FLOODERS).for_each(|user| _ = nuisances.spawn(again(move || flood(endpoint, user))));
    users.by_ref().take(STALLED_READERS).for_each(|user| _ = nuisances.spawn(again(move || stall(endpoint, user))));
    users.by_ref().take(CHATTERERS).for_each(|user| _ = nuisances.spawn(again(move || chatter(endpoint, user))));

    let (end, mut slowest) = (Instant::now() + Duration::from_secs(seconds), Duration::ZERO);
    while Instant::now() < end {
        let asked = Instant::now();
        let presence = server.get(&format!("/v1/users/{}/presence", user_id(0))).await?;
        ensure!(presence["available"] == true, "an ordinary user cannot take work: {presence}");
        slowest = slowest.max(asked.elapsed());
        ensure!(server.process.meter().peak_resident_bytes()? <= (cap_mib << 20) as f64, "the server passed the cap");
        sleep(Duration::from_millis(250)).await;
    }
    nuisances.shutdown().await;

    let clients = crowd.disperse().await?;
    for client in &clients {
        let periods = server.items(&format!("/v1/periods?user={}&{EVER}", user_id(client.user))).await?;
        ensure!(matches!(&periods[..], [only] if only["ended_at"].is_null()), "a period was broken: {periods:?}");
    }
    println!("all {} ordinary users kept their socket and their period", clients.len());
    println!("slowest REST answer, ms   {}", slowest.as_millis());
    println!("peak resident MB          {:.1}", server.process.meter().peak_resident_bytes()? / 1e6);
    let metrics = server.request(reqwest::Method::GET, "/metrics").send().await?.text().await?;
    metrics.lines().filter(|line| line.starts_with("rollcall_drops")).for_each(|line| println!("{line}"));
    Ok(())
}

/// Each nuisance comes back when the server has thrown it out.
async fn again<F: Future<Output = Result<()>>>(nuisance: impl Fn() -> F) {
    loop {
        _ = nuisance().await;
        sleep(Duration::from_millis(100)).await;
    }
}

async fn drip(endpoint: Endpoint) -> Result<()> {
    let mut stream = TcpStream::connect(endpoint.address).await?;
    for byte in b"GET /v1/socket HTTP/1.1\r\nX-Slow: ".iter().chain(&[b'z'; 100]) {
        stream.write_all(&[*byte]).await?;
        sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}

async fn flood(endpoint: Endpoint, user: usize) -> Result<()> {
    let mut client = Client::join(endpoint, user, None).await?;
    for _ in 0..1000 {
        client.send(json!({"type": "ping", "ref": "x".repeat(1000)})).await?;
    }
    Ok(())
}

async fn stall(endpoint: Endpoint, user: usize) -> Result<()> {
    let mut client = Client::join(endpoint, user, None).await?;
    client.watch_all().await?;
    loop {
        sleep(Duration::from_secs(1)).await;
        client.send(json!({"type": "activity"})).await?;
    }
}

async fn chatter(endpoint: Endpoint, user: usize) -> Result<()> {
    let mut client = Client::join(endpoint, user, None).await?;
    for count in 0_u32.. {
        client.send(json!({"type": "status", "status": "busy", "text": format!("{count:>400}")})).await?;
        client.stay_until(sleep(Duration::from_millis(500))).await?;
    }
    Ok(())
}
