//! A crowd of visitors arrives and beats; and, apart from it, many spaces stand empty.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::{sleep, sleep_until},
};

use crate::{
    server::{EVER, Kind, Server},
    wait::until,
};

const HEARTBEAT: Duration = Duration::from_secs(10);
/// As a reverse proxy would keep.
const CONNECTIONS: u32 = 512;
const BROWSER: &str =
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 100_000)]
    visitors: u32,
    #[arg(long, default_value_t = 1000)]
    spaces: u32,
    /// How many heartbeats of 10 s they take to arrive
    #[arg(long, default_value_t = 6)]
    arrive_in: u32,
    /// How many heartbeats are measured after that
    #[arg(long, default_value_t = 3)]
    beats: u32,
    /// Measure only the spaces, with nobody in them
    #[arg(long)]
    empty: bool,
}

pub async fn run(options: Options) -> Result<()> {
    let Options { visitors, spaces, arrive_in, beats, empty } = options;
    let server = Server::start(Kind::Rollcall, &[("server.trusted_proxies", "127.0.0.1")]).await?;
    let meter = server.process.meter();
    let at_rest = async || {
        sleep(Duration::from_secs(2)).await;
        let before = (meter.cpu()?, meter.written_bytes()?);
        sleep(HEARTBEAT * beats).await;
        let seconds = (HEARTBEAT * beats).as_secs_f64();
        let (cpu, written) = ((meter.cpu()? - before.0).as_secs_f64(), meter.written_bytes()? - before.1);
        anyhow::Ok(format!(
            "{:.2}% of a core, {:.1} KB written a second",
            cpu / seconds * 100.0,
            written / seconds / 1e3
        ))
    };
    if empty {
        println!("with one space          {}", at_rest().await?);
    }
    let create = |space| {
        let request = server.request(Method::PUT, &format!("/v1/spaces/shop-{space}"));
        async {
            request
                .json(&json!({"visitors": {"enabled": true, "public_counts": true}}))
                .send()
                .await?
                .error_for_status()
        }
    };
    stream::iter(0..spaces).map(create).buffer_unordered(8).try_for_each(async |_| Ok(())).await?;
    if empty {
        println!("with {spaces} spaces      {}", at_rest().await?);
        return Ok(());
    }

    let (empty_bytes, began) = (meter.resident_bytes()?, Instant::now());
    let crowd = (0..CONNECTIONS).map(|first| browse(server.endpoint.address, first, &options, began));
    let measure = async {
        let empty_cpu = meter.cpu()?;
        sleep_until((began + HEARTBEAT * (arrive_in + 1)).into()).await;
        let arrived_cpu = meter.cpu()?;
        sleep(HEARTBEAT * beats).await;
        anyhow::Ok((arrived_cpu - empty_cpu, meter.cpu()? - arrived_cpu, meter.resident_bytes()?))
    };
    let (lateness, (arriving_cpu, cpu, full_bytes)) = tokio::try_join!(try_join_all(crowd), measure)?;

    let stored = async || {
        let mut sums = [0, 0];
        for space in 0..spaces {
            sums[0] += server.get(&format!("/v1/counts?space=shop-{space}")).await?["visitors"].as_u64().unwrap_or(0);
            sums[1] += server.get(&format!("/v1/visitors/summary?space=shop-{space}&{EVER}")).await?["visits"]
                .as_u64()
                .unwrap_or(0);
        }
        Ok(sums == [u64::from(visitors); 2])
    };
    until("each visitor is online, in one stored visit", stored).await?;
    println!("resident bytes a visitor {:.0}", (full_bytes - empty_bytes) / f64::from(visitors));
    println!("resident MB in all       {:.1}", full_bytes / 1e6);
    println!("cores while arriving     {:.2}", arriving_cpu.div_duration_f64(HEARTBEAT * (arrive_in + 1)));
    println!("cores while beating      {:.2}", cpu.div_duration_f64(HEARTBEAT * beats));
    println!("CPU µs a beat            {:.1}", cpu.as_micros() as f64 / f64::from(visitors * beats));
    println!("latest measured beat     {} ms behind", lateness.into_iter().max().unwrap_or_default().as_millis());
    Ok(())
}

/// Plays every 512th visitor, each at their own moment of the heartbeat. Gives how far the measured beats fell behind.
async fn browse(server: SocketAddr, first: u32, options: &Options, began: Instant) -> Result<Duration> {
    let mut connection = BufReader::new(TcpStream::connect(server).await?);
    let mut views =
        Vec::from_iter((first..options.visitors).step_by(CONNECTIONS as usize).map(|number| (number, None)));
    let mut lateness = Duration::ZERO;
    for round in 0..=options.arrive_in + options.beats {
        for (index, (number, view)) in (0..).zip(&mut views) {
            let due = began + HEARTBEAT * round + HEARTBEAT * *number / options.visitors;
            sleep_until(due.into()).await;
            let space = format!("shop-{}", *number % options.spaces);
            match view {
                Some(beat) => {
                    let answer = post(&mut connection, "/v1/visit/beat", *number, beat).await?;
                    ensure!(answer.get("ended").is_none(), "a view has ended");
                }
                None if index % options.arrive_in == round => {
                    let page = json!({
                        "space": space,
                        "visitor": format!("{number:032x}"),
                        "url": format!("https://{space}.example/products/walking-boots-{}", *number % 97),
                        "title": "Walking boots, waterproof | The outdoor shop",
                        "referrer": "https://www.search.example/",
                    });
                    let opened = post(&mut connection, "/v1/visit", *number, &page).await?;
                    *view = Some(
                        json!({"space": space, "visitor": opened["visitor"], "view": opened["view"], "idle_ms": 500}),
                    );
                }
                None => {}
            }
            if round > options.arrive_in {
                lateness = lateness.max(due.elapsed());
            }
        }
    }
    Ok(lateness)
}

/// By hand, because a full client would cost more than the server does.
pub async fn post(connection: &mut BufReader<TcpStream>, path: &str, visitor: u32, body: &Value) -> Result<Value> {
    let (body, address) = (body.to_string(), std::net::Ipv4Addr::from_bits(10 << 24 | visitor));
    let head = format!(
        "Host: rollcall\r\nOrigin: https://shop.example\r\nUser-Agent: {BROWSER}\r\nX-Forwarded-For: {address}"
    );
    connection
        .write_all(format!("POST {path} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    let mut head = String::new();
    while connection.read_line(&mut head).await? > 2 {}
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("the answer has no length")?;
    let mut answer = vec![0; length.parse()?];
    connection.read_exact(&mut answer).await?;
    ensure!(head.starts_with("HTTP/1.1 200"), "{path} was refused: {}", String::from_utf8_lossy(&answer));
    Ok(serde_json::from_slice(&answer)?)
}
